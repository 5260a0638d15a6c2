// monolattice for C++17: a header-only wrapper that neither throws nor allocates.
// SPDX-License-Identifier: MIT OR Apache-2.0
//
//     auto model = monolattice::Model::load(bytes);
//     if (!model) return fail(model.message());
//     auto score = model->score(row);
//
// Each method is the C function of the same name; monolattice.h has the contracts.
#ifndef MONOLATTICE_HPP
#define MONOLATTICE_HPP

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <type_traits>
#include <utility>

#include "monolattice.h"

namespace monolattice {

using Identity = mlat_identity;
using Reason = mlat_reason;
using Slope = mlat_slope;

inline std::int32_t slope_times(Slope slope, std::int32_t step) noexcept { return mlat_slope_times(slope, step); }

enum class Rank : mlat_rank {
    raising = MLAT_RANK_RAISING,
    lowering = MLAT_RANK_LOWERING,
    largest = MLAT_RANK_LARGEST,
};

enum class OutputKind : mlat_output_kind {
    targets = MLAT_OUTPUTS_TARGETS,
    classes = MLAT_OUTPUTS_CLASSES,
    ordered_classes = MLAT_OUTPUTS_ORDERED_CLASSES,
};

// Items that lie side by side: an array, a std::array, a std::vector or a std::span.
template <class T>
class Span {
public:
    constexpr Span(T *data, std::size_t size) noexcept : data_(data), size_(size) {}

    template <class Items, class = std::enable_if_t<std::is_convertible_v<
                               decltype(std::data(std::declval<Items &>())), T *>>>
    constexpr Span(Items &&items) noexcept : Span(std::data(items), std::size(items)) {}

    // For a row written in the call, as in `model.score({300.0f, 0.2f})`.
    constexpr Span(const std::initializer_list<std::remove_const_t<T>> &items) noexcept
        : Span(std::data(items), items.size()) {}

    constexpr T *data() const noexcept { return data_; }
    constexpr std::size_t size() const noexcept { return size_; }

private:
    T *data_;
    std::size_t size_;
};

// Whether a call succeeded, and if not, why.
class [[nodiscard]] Status {
public:
    constexpr explicit Status(mlat_status code) noexcept : code_(code) {}
    constexpr explicit operator bool() const noexcept { return code_ == MLAT_OK; }
    constexpr mlat_status code() const noexcept { return code_; }
    const char *message() const noexcept { return mlat_status_text(code_); }

private:
    mlat_status code_;
};

// A status, with a value if it is a success. After a failure the value is all zeros.
template <class T>
class [[nodiscard]] Result : public Status {
public:
    constexpr Result(mlat_status code, const T &value) noexcept : Status(code), value_(value) {}
    constexpr const T &operator*() const & noexcept { return value_; }
    constexpr T operator*() const && noexcept { return value_; }
    constexpr const T *operator->() const noexcept { return &value_; }
    constexpr T value_or(T fallback) const noexcept { return *this ? value_ : fallback; }

private:
    T value_;
};

// A view of a model file, whose bytes must outlive it. It may be copied and shared by threads.
// One that is default-constructed answers every call with MLAT_ERR_NOT_LOADED.
class Model {
    using Floats = Span<const float>;
    using Integers = Span<const std::int32_t>;

public:
    static Result<Model> load(const void *bytes, std::size_t size) noexcept {
        return open(mlat_model_load, bytes, size);
    }
    static Result<Model> load_prefix(const void *bytes, std::size_t size) noexcept {
        return open(mlat_model_load_prefix, bytes, size);
    }
    template <class Bytes>
    static Result<Model> load(const Bytes &bytes) noexcept {
        return load(std::data(bytes), std::size(bytes) * sizeof *std::data(bytes));
    }
    // The bytes of a temporary would be gone before the first score.
    template <class Bytes>
    static void load(const Bytes &&) = delete;

    Result<float> score(Floats row) const noexcept {
        return ask<float>(mlat_model_score, row.data(), row.size());
    }
    Result<float> raw_score(Floats row) const noexcept {
        return ask<float>(mlat_model_raw_score, row.data(), row.size());
    }
    Result<std::int32_t> score_int(Integers row) const noexcept {
        return ask<std::int32_t>(mlat_model_score_int, row.data(), row.size());
    }
    Result<std::int32_t> raw_score_int(Integers row) const noexcept {
        return ask<std::int32_t>(mlat_model_raw_score_int, row.data(), row.size());
    }
    // `rows` holds one row after another, one for each place in `scores`.
    Status score_batch(Floats rows, Span<float> scores) const noexcept {
        const std::size_t width = feature_count();
        if (width != 0 && (rows.size() % width != 0 || rows.size() / width != scores.size())) {
            return Status(MLAT_ERR_ROW_LEN);
        }
        return Status(mlat_model_score_batch(&c_, rows.data(), scores.size(), width, scores.data()));
    }

    Status score_outputs(Floats row, Span<float> scores) const noexcept {
        return Status(mlat_model_score_outputs(&c_, row.data(), row.size(), scores.data(), scores.size()));
    }
    Status score_outputs_int(Integers row, Span<std::int32_t> scores) const noexcept {
        return Status(mlat_model_score_outputs_int(&c_, row.data(), row.size(), scores.data(), scores.size()));
    }
    // `scores` gets the outputs of one row after another.
    Status score_outputs_batch(Floats rows, Span<float> scores) const noexcept {
        const std::size_t width = feature_count(), outputs = output_count();
        if (width == 0) return Status(MLAT_ERR_NOT_LOADED);
        const std::size_t count = rows.size() / width;
        if (rows.size() % width != 0) return Status(MLAT_ERR_ROW_LEN);
        if (scores.size() % outputs != 0 || scores.size() / outputs != count) return Status(MLAT_ERR_OUTPUT_COUNT);
        return Status(mlat_model_score_outputs_batch(&c_, rows.data(), count, width, scores.data(), outputs));
    }
    Result<Model> output(std::size_t index) const noexcept {
        Model view;
        const mlat_status code = mlat_model_output(&c_, index, &view.c_);
        return {code, view};
    }
    std::size_t output_count() const noexcept { return mlat_model_output_count(&c_); }
    OutputKind output_kind() const noexcept { return static_cast<OutputKind>(mlat_model_output_kind(&c_)); }
    const char *output_name(std::size_t index) const noexcept { return mlat_model_output_name(&c_, index); }

    Status slopes(Floats row, Span<float> found) const noexcept {
        if (found.size() != row.size()) return Status(MLAT_ERR_ROW_LEN);
        return Status(mlat_model_slopes(&c_, row.data(), row.size(), found.data()));
    }
    Status slopes_int(Integers row, Span<Slope> found) const noexcept {
        if (found.size() != row.size()) return Status(MLAT_ERR_ROW_LEN);
        return Status(mlat_model_slopes_int(&c_, row.data(), row.size(), found.data()));
    }
    Result<float> solve(Floats row, std::size_t feature, float wanted) const noexcept {
        return ask<float>(mlat_model_solve, row.data(), row.size(), feature, wanted);
    }
    Result<std::int32_t> solve_int(Integers row, std::size_t feature, std::int32_t wanted) const noexcept {
        return ask<std::int32_t>(mlat_model_solve_int, row.data(), row.size(), feature, wanted);
    }

    Status check_row(Floats row, Span<mlat_input_status> statuses) const noexcept {
        if (statuses.size() != row.size()) return Status(MLAT_ERR_ROW_LEN);
        return Status(mlat_model_check_row(&c_, row.data(), row.size(), statuses.data()));
    }
    Status check_row_int(Integers row, Span<mlat_input_status> statuses) const noexcept {
        if (statuses.size() != row.size()) return Status(MLAT_ERR_ROW_LEN);
        return Status(mlat_model_check_row_int(&c_, row.data(), row.size(), statuses.data()));
    }
    // Fills the start of `top`, and returns how many reasons it wrote.
    Result<std::size_t> reasons(Floats row, Rank rank, Span<Reason> top) const noexcept {
        return ask<std::size_t>(mlat_model_reasons, row.data(), row.size(),
                                static_cast<mlat_rank>(rank), top.data(), top.size());
    }
    Result<std::size_t> reasons_int(Integers row, Rank rank, Span<Reason> top) const noexcept {
        return ask<std::size_t>(mlat_model_reasons_int, row.data(), row.size(),
                                static_cast<mlat_rank>(rank), top.data(), top.size());
    }

    std::size_t feature_count() const noexcept { return mlat_model_feature_count(&c_); }
    std::size_t file_size() const noexcept { return mlat_model_file_size(&c_); }
    bool takes_integers() const noexcept { return mlat_model_takes_integers(&c_); }
    std::int32_t score_exponent() const noexcept { return mlat_model_score_exponent(&c_); }
    float raw_unit() const noexcept { return mlat_model_raw_unit(&c_); }
    Result<Identity> identity() const noexcept { return ask<Identity>(mlat_model_identity); }

    const char *feature_name(std::size_t feature) const noexcept {
        return mlat_model_feature_name(&c_, feature);
    }
    const char *category_name(std::size_t feature, std::size_t code) const noexcept {
        return mlat_model_category_name(&c_, feature, code);
    }
    Result<std::size_t> feature_index(const char *name) const noexcept {
        return ask<std::size_t>(mlat_model_feature_index, name);
    }
    Result<std::size_t> category_code(std::size_t feature, const char *label) const noexcept {
        return ask<std::size_t>(mlat_model_category_code, feature, label);
    }

    const char *backend() const noexcept { return mlat_model_backend(&c_); }
    Status set_backend(const char *name) noexcept { return Status(mlat_model_set_backend(&c_, name)); }
    const mlat_model *c_model() const noexcept { return &c_; }

private:
    template <class Loader>
    static Result<Model> open(Loader loader, const void *bytes, std::size_t size) noexcept {
        Model model;
        const mlat_status code = loader(&model.c_, static_cast<const std::uint8_t *>(bytes), size);
        return {code, model};
    }

    // Calls a C function whose last parameter receives its answer.
    template <class T, class Function, class... Arguments>
    Result<T> ask(Function function, Arguments... arguments) const noexcept {
        T answer{};
        const mlat_status code = function(&c_, arguments..., &answer);
        return {code, answer};
    }

    mlat_model c_{};
};

}  // namespace monolattice

#endif
