// Vector comparisons. One row serves every condition of a type: its last source is the relations that satisfy it.
#include "floating.h"
#include "lanewise.h"

namespace gfxisa {
namespace {

// Bits 0 to 3 of `relations` are less, equal, greater and unordered.
template <class T> bool related(T a, T b, u32 relations) {
    u32 otherwise = std::is_integral_v<T> || a > b ? 4 : 8;
    return (a < b ? 1 : a == b ? 2 : otherwise) & relations;
}

// Bits 0 and 1 of `classes` are the signalling and quiet NaNs. The rest run from -infinity to +infinity.
template <class T> bool in_class(T x, u32 classes) {
    u32 size = u32(magnitude(x) != 0) + u32(!is_tiny(x)) + u32(!is_finite(x));
    u32 position = sign_of(x) ? 5 - size : 6 + size;
    position = is_nan(x) ? u32((bits_of(x) & Format<T>::quiet) != 0) : position;
    return classes >> position & 1;
}

// clang-format off
constexpr VectorRow table[] = {
    {"v_cmp_i16", op([](i16 a, i16 b, u32 relations) { return related<i32>(a, b, relations); })},
    {"v_cmp_u16", op([](u16 a, u16 b, u32 relations) { return related<i32>(a, b, relations); })},
    {"v_cmp_i32", op([](i32 a, i32 b, u32 relations) { return related(a, b, relations); })},
    {"v_cmp_u32", op([](u32 a, u32 b, u32 relations) { return related(a, b, relations); })},
    {"v_cmp_i64", op([](i64 a, i64 b, u32 relations) { return related(a, b, relations); })},
    {"v_cmp_u64", op([](u64 a, u64 b, u32 relations) { return related(a, b, relations); })},
    {"v_cmp_f16", op([](f16 a, f16 b, u32 relations) { return related<f32>(a, b, relations); })},
    {"v_cmp_f32", op([](f32 a, f32 b, u32 relations) { return related(a, b, relations); })},
    {"v_cmp_f64", op([](f64 a, f64 b, u32 relations) { return related(a, b, relations); })},
    {"v_cmp_class_f16", rare([](f16 a, u32 classes) { return in_class(a, classes); }), ignores_mode},
    {"v_cmp_class_f32", op([](f32 a, u32 classes) { return in_class(a, classes); }), ignores_mode},
    {"v_cmp_class_f64", op([](f64 a, u32 classes) { return in_class(a, classes); }), ignores_mode},
};
// clang-format on

} // namespace

std::span<const VectorRow> comparison_rows() { return table; }

} // namespace gfxisa
