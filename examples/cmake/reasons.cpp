// Prints a pump's risk of failure, and the two features that raise it most.
// Its argument is a model that was trained with --reference, such as that of examples/quickstart.
#include <array>
#include <fstream>
#include <iostream>
#include <iterator>
#include <limits>
#include <utility>
#include <vector>

#include <monolattice.hpp>

static int fail(const char *subject, monolattice::Status status) {
    std::cerr << subject << ": " << status.message() << '\n';
    return 1;
}

int main(int argc, char **argv) {
    const char *path = argc > 1 ? argv[1] : "pumps.mlat";
    std::ifstream file(path, std::ios::binary);
    if (!file) {
        std::cerr << path << ": cannot open it\n";
        return 1;
    }
    const std::vector<char> bytes(std::istreambuf_iterator<char>(file), {});
    const auto model = monolattice::Model::load(bytes);
    if (!model) return fail(path, model);

    // What is not set stays missing.
    std::vector<float> row(model->feature_count(), std::numeric_limits<float>::quiet_NaN());
    for (const auto &[name, value] : {std::pair{"temperature", 74.5f}, {"vibration", 3.8f}, {"hours", 2600.0f}}) {
        const auto feature = model->feature_index(name);
        if (!feature) return fail(name, feature);
        row[*feature] = value;
    }

    const auto risk = model->score(row);
    if (!risk) return fail(path, risk);
    std::cout << "risk " << *risk << '\n';

    std::array<monolattice::Reason, 2> top{};
    const auto count = model->reasons(row, monolattice::Rank::raising, top);
    if (!count) return fail(path, count);
    for (std::size_t i = 0; i < *count; i++) {
        std::cout << model->feature_name(top[i].feature) << " adds "
                  << static_cast<float>(top[i].effect) * model->raw_unit() << " to the log-odds\n";
    }
}
