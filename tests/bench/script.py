"""What the benchmark has python3 run: objects, dictionaries, text, sorting and recursion."""
import collections


class Order:
    def __init__(self, number: int) -> None:
        self.customer, self.item = number * 7919 % 1000, f"item-{number * 31 % 5003}"
        self.price = number * 37 % 1000 / 10


def ways(amount: int, coins: tuple[int, ...]) -> int:
    if amount <= 0 or not coins:
        return int(amount == 0)
    return ways(amount - coins[0], coins) + ways(amount, coins[1:])


def main() -> None:
    orders = [Order(number) for number in range(40000)]
    totals: dict[str, float] = collections.defaultdict(float)
    for order in orders:
        totals[order.item.upper()] += order.price
    print(sorted(totals.items(), key=lambda pair: -pair[1])[:5], ways(200, (50, 25, 10, 5, 1)))


if __name__ == "__main__":
    main()
