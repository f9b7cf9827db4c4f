#include "declarations.h"

#include <deque>

namespace gfxisa::sanitizer {
namespace {

using llvm::StringRef;

bool is_member(const Source &source, i64 index) { return is_one_of(source[index - 1], {".", "->", "::"}); }

// The bracket or brace that is open there, or -1.
i64 opening_before(const Source &source, i64 index) {
    while (--index >= 0 && !is_one_of(source[index], {"(", "[", "{"}))
        if (is_one_of(source[index], {")", "]", "}"}))
            index = source.partner(index);
    return std::max<i64>(index, -1);
}

// The brace after the parentheses that open there, or -1.
i64 body_after(const Source &source, i64 opening) {
    i64 index = source.partner(opening) + 1;
    while (is_one_of(source[index], {"const", "noexcept"}))
        ++index;
    return source[index] == "{" ? index : -1;
}

// As in `x = *p` or `x > *p`, and not in `T *p`.
bool is_operand(const Source &source, i64 name) {
    i64 index = name - 1;
    while (is_one_of(source[index], {"*", "&"}))
        --index;
    StringRef token = source[index];
    if (index == name - 1 || token == ",")
        return false;
    if (token == "(")
        return source[name + 1] != ")" || source[name + 2] != "[";
    if (token == ">") { // which may end a type
        while (!is_one_of(source[index], {"", ";", "{", "}", "<", "=", "("}))
            --index;
        return source[index] != "<";
    }
    return is_word(token) ? is_one_of(token, {"return", "else", "do"}) : token != ")" && token != "&&";
}

// What the name at `index` is declared as there. `None` for a mere use.
Declaration declaration_at(const Source &source, i64 index) {
    Declaration found{Declaration::None, index};
    bool is_extern = false, has_wide_type = false, is_nested = false;
    for (i64 at = index - 1; !is_one_of(source[at], {"", ";", "{", "}"}); --at) {
        StringRef token = source[at];
        if (is_one_of(token, {")", "]"}))
            at = source.partner(at);
        if (token == "__shared__")
            found.space = Declaration::Shared;
        else if (is_one_of(token, {"__device__", "__constant__", "__managed__"}) && !found.space)
            found.space = Declaration::Device;
        is_extern |= token == "extern";
        is_nested |= is_one_of(token, {"(", "[", "="});
        has_wide_type |=
            is_one_of(token, {"float", "double", "int", "long", "int32_t", "uint32_t", "int64_t", "uint64_t"});
        if (is_one_of(token, {"short", "char", "<"}))
            found.least_element = 0;
    }
    StringRef before = source[index - 1], after = source[index + 1];
    bool follows_type = is_word(before) && !is_one_of(before, {"return", "else", "do", "case"});
    bool may_be_pointer = is_one_of(before, {"*", "&", "&&", "__restrict__", "const"});
    if (found.space && !is_nested) {
        found.least_element = found.least_element && has_wide_type ? 4 : 1;
        if (may_be_pointer)
            return {Declaration::Other};
        if (is_extern && found.space == Declaration::Shared)
            found.space = Declaration::Dynamic;
    } else {
        bool may_declare =
            follows_type || (after != "[" && (may_be_pointer || before == ">" || (before == "," && after == "=")));
        found.space = may_declare && !is_operand(source, index) ? Declaration::Other : Declaration::None;
    }
    return found;
}

// Whether a call may change the variable that is one of its arguments.
bool may_take_reference(const Source &source, i64 argument) {
    i64 opening = opening_before(source, argument), callee = opening - 1;
    if (source[opening] != "(")
        return true;
    if (source[callee] == ">") {
        while (!is_one_of(source[callee], {"", "<"}))
            --callee;
        --callee;
    } else if (!is_word(source[callee])) {
        return source[callee] == "]" || (source[callee] == ")" && source[callee - 1] != "*");
    }
    StringRef name = source[callee];
    if (name.starts_with("atomic") || name.ends_with("_cast") || is_one_of(name, {"if", "while", "sizeof"}))
        return false;
    std::vector<Source::Range> arguments = source.items(opening);
    size_t number = llvm::count_if(arguments, [&](Source::Range given) { return given.first < argument; });
    bool is_defined = false;
    for (i64 index = 0; !source[index].empty(); ++index) {
        if (source[index] != name || source[index + 1] != "(" || body_after(source, index + 1) < 0)
            continue;
        std::vector<Source::Range> parameters = source.items(index + 1);
        if (parameters.size() != arguments.size() || number >= parameters.size())
            return true;
        for (i64 at = parameters[number].first; at < parameters[number].second; ++at)
            if (source[at].starts_with("&"))
                return true;
        is_defined = true;
    }
    return !is_defined;
}

constexpr std::pair<StringRef, int> element_sizes[] = {
    {"char", 1},     {"bool", 1},     {"int8_t", 1},  {"uint8_t", 1}, {"short", 2},    {"int16_t", 2},
    {"uint16_t", 2}, {"half", 2},     {"__half", 2},  {"float", 4},   {"int", 4},      {"unsigned", 4},
    {"int32_t", 4},  {"uint32_t", 4}, {"double", 8},  {"int64_t", 8}, {"uint64_t", 8}, {"float2", 8},
    {"int2", 8},     {"float3", 12},  {"float4", 16}, {"int4", 16},
};
constexpr i64 largest = 1 << 24;

// An integer made of numbers, of the file's own macros and constants, and of + - * / and parentheses.
class Constant {
public:
    Constant(const Source &source, i64 place, std::vector<StringRef> words, int depth = 0)
        : source(source), place(place), rest(words.begin(), words.end()), depth(depth) {}

    std::optional<i64> value() {
        i64 found = sum();
        return is_known && rest.empty() ? std::optional(found) : std::nullopt;
    }

private:
    bool take(StringRef word) { return !rest.empty() && rest.front() == word && (rest.pop_front(), true); }

    i64 checked(i64 number) { return (is_known &= std::abs(number) < largest) ? number : 1; }

    i64 sum() {
        for (i64 total = product();;)
            if (bool adds = take("+"); adds || take("-"))
                total = checked(adds ? total + product() : total - product());
            else
                return total;
    }

    i64 product() {
        for (i64 total = factor();;)
            if (take("*"))
                total = checked(total * factor());
            else if (i64 divisor = take("/") ? factor() : largest; divisor != largest)
                total = checked(divisor > 0 ? total / divisor : largest);
            else
                return total;
    }

    i64 factor() {
        if (rest.empty() || ++depth > 32)
            return checked(largest);
        StringRef word = rest.front();
        rest.pop_front();
        i64 number = largest;
        if (word == "(") {
            number = sum();
            is_known &= take(")");
        } else if (const std::vector<StringRef> *body = source.constant_macro(word)) {
            rest.insert(rest.begin(), body->begin(), body->end());
            number = factor();
        } else if (is_word(word) && !source.is_macro(word)) {
            number = variable(word);
        } else if (word.rtrim("uUlL").getAsInteger(0, number)) {
            number = largest;
        }
        return checked(number);
    }

    i64 variable(StringRef word) const {
        i64 name = declaration_of(source, word, place).name, end = name + 2;
        if (name < 0 || source[name + 1] != "=" || !is_one_of(source[name - 2], {"const", "constexpr"}))
            return largest;
        // A template's parameter has only a default.
        for (i64 index = name; !is_one_of(source[index], {"", ";", "{", "}"}); --index)
            if (source[index] == "template")
                return largest;
        while (!is_one_of(source[end], {"", ";", ","}))
            ++end;
        return Constant(source, name, source.texts({name + 2, end}), depth).value().value_or(largest);
    }

    const Source &source;
    i64 place;
    std::deque<StringRef> rest;
    int depth;
    bool is_known = true;
};

} // namespace

i64 parameter_list_of(const Source &source, i64 name) {
    i64 opening = opening_before(source, name);
    if (source[opening + 2] == source[name] && is_one_of(source[opening + 1], {"*", "&"})) // as in (*rows)[32]
        opening = opening_before(source, opening);
    bool is_function = source[opening] == "(" && body_after(source, opening) >= 0 &&
                       !is_one_of(source[opening - 1], {"for", "if", "while", "switch", "constexpr"});
    return is_function ? opening : -1;
}

// From the innermost block outwards. Two in one block are under `#if`s, of which we do not know the live one.
Declaration declaration_of(const Source &source, StringRef name, i64 use) {
    Declaration found;
    for (i64 index = use - 1; index >= 0 && !(found.space && source[index] == "{"); --index) {
        // A block that has ended is passed over, with its head.
        if (i64 start = source[index] == "}" ? source.partner(index) : 0;
            start && source[start - 1] != "namespace" && source[start - 2] != "namespace") {
            index = start;
            i64 last = index - 1 - is_one_of(source[index - 1], {"const", "noexcept"});
            index = source[last] == ")" ? source.partner(last) : index;
        }
        if (source[index] != name || is_member(source, index))
            continue;
        Declaration here = declaration_at(source, index);
        if (here.space && !found.space && parameter_list_of(source, index) >= 0)
            return here;
        if (here.space)
            found = found.space ? Declaration{Declaration::Other} : here;
    }
    return found;
}

std::optional<std::vector<i64>> assignments_to(const Source &source, i64 name) {
    i64 list = parameter_list_of(source, name),
        scope = list >= 0 ? body_after(source, list) : opening_before(source, name);
    if (source[scope] == "(" && source[scope + 2] == source[name])
        scope = opening_before(source, scope);
    // A member or a global may be assigned from anywhere.
    bool is_local = list >= 0 || is_one_of(source[scope - 1], {")", "const", "noexcept", "else", "do", "{", "}", ";"});
    if (source[scope] != "{" || !is_local || source.is_assigned_in_macro(source[name]))
        return {};
    std::vector<i64> values;
    for (i64 index = std::max(name, scope) + 1, end = source.partner(scope); index < end; ++index) {
        if (source[index] != source[name] || is_member(source, index))
            continue;
        StringRef before = source[index - 1], after = source[index + 1];
        bool is_whole = is_one_of(after, {")", ",", ";", ":", "}"});
        // `*p = 0` assigns to its target, but `T *p = q` is another variable.
        if (after == "=" && before != "*")
            values.push_back(index + 2);
        if (before == "&" && !is_one_of(after, {"[", "->"}))
            return {};
        if (is_whole && (before == "="                        ? source[index - 3].starts_with("&")
                         : is_one_of(before, {"(", ",", "{"}) ? may_take_reference(source, index)
                                                              : is_one_of(before, {"?", ":"})))
            return {};
    }
    return values;
}

bool is_in_kernel(const Source &source, i64 index) {
    i64 head = opening_before(source, index) - 1;
    while (!is_one_of(source[head], {"", ";", "{", "}", "__global__"}))
        --head;
    return source[head] == "__global__";
}

u32 size_of_array(const Source &source, i64 name) {
    i64 first = name; // of the list that it is in
    while (source[first - 1] == ",")
        for (first -= 2; source[first] == "]";)
            first = source.partner(first) - 1;
    auto *type = llvm::find_if(element_sizes, [&](auto &known) { return known.first == source[first - 1]; });
    if (type == std::end(element_sizes) || is_one_of(source[first - 2], {"long", "short", "::", "_Complex"}) ||
        source.is_macro(type->first))
        return 0;
    i64 size = type->second;
    for (i64 opening = name + 1; source[opening] == "[" && size < largest; opening = source.partner(opening) + 1)
        size *= Constant(source, opening, source.texts({opening + 1, source.partner(opening)})).value().value_or(0);
    return size > 0 && size < largest ? size : 0;
}

} // namespace gfxisa::sanitizer
