"""What python3 runs while it is recorded: calls, dictionaries, JSON, a regular expression and a sort."""
import json
import re


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


table = {str(i * 7919 % 100003): i for i in range(1000000)}
text = json.dumps(table)
print(fibonacci(30), len(json.loads(text)), len(re.findall(r"\d+7", text)), sorted(table)[-1])
