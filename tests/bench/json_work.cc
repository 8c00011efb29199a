// The program that optimisers.py optimises: the JSON library of Debian's nlohmann-json3-dev at work on
// generated documents. The arguments are a seed and the number of documents.
#include <nlohmann/json.hpp>

#include <cstdio>
#include <cstdlib>
#include <random>

using nlohmann::json;

static std::string make_value(std::minstd_rand &random, int depth)
{
    unsigned kind = random() % (depth > 0 ? 10 : 7);
    if (kind < 2)
        return std::to_string(random() % 100000);
    if (kind < 6)
        return '"' + std::string(4 + random() % 60, char('a' + random() % 26)) +
               (kind == 2 ? "\\n\\u00e9\"" : "\"");
    if (kind == 6)
        return random() % 2 ? "true" : "-12.625e3";

    bool is_object = kind < 9;
    std::string text = is_object ? "{" : "[";
    for (unsigned i = 0, count = 2 + random() % 9; i < count; i++) {
        text += i > 0 ? ",\n    " : "";
        if (is_object)
            text += "\"field" + std::to_string(random() % 1000) + "\": ";
        text += make_value(random, depth - 1);
    }
    return text + (is_object ? "}" : "]");
}

// NOLINTNEXTLINE(bugprone-exception-escape): a JSON error should end the benchmark
int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;

    std::minstd_rand random(std::strtoul(argv[1], nullptr, 10));
    size_t checksum = 0;
    for (unsigned long left = std::strtoul(argv[2], nullptr, 10); left > 0; left--) {
        std::string text = make_value(random, 4);
        for (int indent : {2, -1, 4})
            text = json::parse(text).dump(indent);
        checksum = checksum * 31 + text.size() + json::accept(text);
    }
    std::printf("%zu\n", checksum);
}
