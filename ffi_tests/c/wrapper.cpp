// The C++ wrapper, on the model of known.json.
#include <array>
#include <cmath>
#include <string_view>
#include <vector>

#include "check.h"
#include "monolattice.hpp"

using monolattice::Model;
using monolattice::Rank;
using Bytes = std::vector<std::uint8_t>;
using namespace std::string_view_literals;

template <class T, class = Model>
constexpr bool loads = false;
template <class T>
constexpr bool loads<T, std::decay_t<decltype(*Model::load(std::declval<T>()))>> = true;

static_assert(loads<Bytes &> && !loads<Bytes>, "a model must not borrow a temporary");
static_assert(std::is_trivially_copyable_v<Model> && sizeof(Model) == sizeof(mlat_model));

static Bytes bytes_of(const char *name) {
    const file_bytes file = read_file(name);
    Bytes bytes(file.bytes, file.bytes + file.len);
    free(file.bytes);
    return bytes;
}

static void floats(Model model) {
    const std::vector<float> rows{1, 1, 0, 2, 0, 0};
    const float row[] = {1, 1, 0};
    std::array<float, 2> scores{};
    CHECK(*model.score(row) == 3 && *model.score({0, 0, 0}) == 1 && *model.raw_score(row) == 1.5f);
    CHECK(*model.score({rows.data() + 3, 3}) == 9);
    CHECK(model.score(rows).code() == MLAT_ERR_ROW_LEN && model.score(rows).value_or(-1) == -1);
    CHECK(model.score_batch(row, scores).code() == MLAT_ERR_ROW_LEN);
    CHECK(model.score_batch(rows, scores) && scores[0] == 3 && scores[1] == 9);

    mlat_input_status statuses[3], too_few[2];
    CHECK(model.check_row({5, 0, 0}, statuses) && statuses[0] == MLAT_INPUT_ABOVE);
    CHECK(!model.check_row(row, too_few));
    std::array<monolattice::Reason, 1> top{};
    CHECK(*model.reasons(row, Rank::lowering, top) == 1 && top[0].feature == 1);
    CHECK(static_cast<float>(top[0].effect) * model.raw_unit() == -1);

    CHECK(model.feature_count() == 3 && model.feature_name(0) == "depth"sv);
    CHECK(model.category_name(1, 0) == "ash"sv && *model.category_code(1, "elm") == 1);
    CHECK(*model.category_code(1, " Elm ") == 1 && !model.category_code(1, "elms"));
    CHECK(*model.feature_index("wood") == 1 && !model.feature_index("bark"));
    CHECK(model.identity()->id != 0 && mlat_model_file_size(model.c_model()) == model.file_size());
    CHECK(model.set_backend("scalar") && model.backend() == "scalar"sv);
}

static void integers(const Model &model) {
    const std::array<std::int32_t, 3> row{100, 1, 0};
    mlat_input_status statuses[3];
    monolattice::Reason top[2];
    CHECK(model.takes_integers() && std::ldexp(*model.score_int(row), model.score_exponent()) == 3);
    CHECK(static_cast<float>(*model.raw_score_int(row)) * model.raw_unit() == 1.5f);
    CHECK(model.check_row_int(row, statuses) && statuses[0] == MLAT_INPUT_OK);
    CHECK(*model.reasons_int(row, Rank::largest, top) == 2);

    monolattice::Slope slopes[3];
    std::int32_t scores[1];
    CHECK(model.score_outputs_int(row, scores) && *model.solve_int({0, 1, 0}, 0, scores[0]) == 100);
    CHECK(model.slopes_int(row, slopes) && monolattice::slope_times(slopes[0], 75) == scores[0]);
}

static void several(const Model &model) {
    const float row[] = {1, 1, 0}, rows[] = {1, 1, 0, 2, 0, 0};
    float scores[2], batch[4], slopes[3];
    CHECK(model.output_count() == 2 && model.output_kind() == monolattice::OutputKind::targets);
    CHECK(model.output_name(1) == "b"sv && model.score(row).code() == MLAT_ERR_SEVERAL_OUTPUTS);
    CHECK(model.score_outputs(row, scores) && scores[0] == 3 && scores[1] == 2.5f);
    CHECK(model.score_outputs_batch(rows, batch) && batch[2] == 9 && batch[3] == 5.5f);
    CHECK(model.score_outputs_batch(rows, scores).code() == MLAT_ERR_OUTPUT_COUNT);
    CHECK(model.score_outputs_batch({1, 1}, scores).code() == MLAT_ERR_ROW_LEN);
    CHECK(Model().score_outputs_batch(row, scores).code() == MLAT_ERR_NOT_LOADED);

    const Model view = *model.output(1);
    CHECK(*view.score(row) == 2.5f && model.output(2).code() == MLAT_ERR_NOT_FOUND);
    CHECK(view.slopes(row, slopes) && slopes[0] == 2 && !view.slopes(row, scores));
    CHECK(std::abs(*view.solve(row, 0, 3.5f) - 1.5f) < 1e-3f && view.solve(row, 0, 9).code() == MLAT_ERR_OUT_OF_REACH);
}

int main() {
    Bytes known = bytes_of("known.mlat");
    const Bytes integer = bytes_of("integer.mlat"), targets = bytes_of("targets.mlat");
    floats(*Model::load(known));
    integers(*Model::load(integer));
    several(*Model::load(targets));

    known.push_back(0);
    const auto padded = Model::load(known);
    CHECK(!padded && padded.message() == std::string_view(mlat_status_text(MLAT_ERR_TRAILING_BYTES)));
    CHECK(padded->score({1, 1, 0}).code() == MLAT_ERR_NOT_LOADED);
    CHECK(Model::load_prefix(known.data(), known.size()));
}
