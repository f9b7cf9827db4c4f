#include "names.h"

#include "declarations.h"

#include <llvm/ADT/StringExtras.h>
#include <map>

namespace gfxisa::sanitizer {
namespace {

using llvm::StringRef;

constexpr int longest_chain = 64; // of operators and pointers in one access

const Source *source_of(const SourceLines &lines, const Frame &frame) {
    static auto &sources = *new std::map<std::pair<const SourceLines *, std::string>,
                                         std::optional<Source>>; // sites keep the tables alive
    if (frame.in_library() || !frame.column)
        return nullptr;
    auto [entry, is_new] = sources.try_emplace({&lines, frame.file}, std::in_place, frame.file);
    // `check` names files from the top of its copy, which is what it built. Any other may have been edited since.
    if (is_new && frame.file.starts_with('/') && !lines.was_compiled_from(entry->second->contents))
        entry->second.reset();
    return entry->second ? &*entry->second : nullptr;
}

// An expression that is a part of an array, or points into one.
struct Reference {
    NamedArray array;
    int rank; // how many subscripts lead from it to an element
    i64 end;  // the token after it
};
using Found = std::optional<Reference>;

// Reads the expressions of one frame. Whatever it is not sure of is nothing.
class Reader {
public:
    Reader(const SourceLines &lines, std::span<const Frame> frames, const Source &source, int &steps)
        : lines(lines), frames(frames), source(source), steps(steps) {}

    // clang places a read at the start of its operand or at its member, a write at its operator, and a call at its
    // function.
    Found access(Transfer::Kind kind, bool is_inlined_call) {
        auto [index, end] = source.at(frames[0].line, frames[0].column);
        StringRef token = source[index];
        if (index == end)
            return {};
        if (is_inlined_call) {
            bool is_atomic = kind == Transfer::Atomic && token.starts_with("atomic") && source[index + 1] == "(";
            Found address = is_atomic ? sum(index + 2) : Found{};
            return address && address->rank == 1 && source[address->end] == "," ? address : Found{};
        }
        bool updates = is_one_of(token, {"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"});
        if (updates || (token == "=" && kind == Transfer::Store)) {
            Found target = unary(start_of_unary(index - 1));
            return target && target->end == index && target->rank == 0 && end == index + 1 ? target : Found{};
        }
        if (kind != Transfer::Load || (is_one_of(token, {"*", "("}) && ends_operand(index - 1)))
            return {};
        Found read = unary(is_one_of(source[index - 1], {".", "->"}) ? start_of_postfix(index) : index);
        bool is_sure = read && read->rank == 0 && !starts_condition(read->end);
        return is_sure && (end == index + 1 || has_one_access(index, end)) ? read : Found{};
    }

private:
    bool ends_operand(i64 index) const {
        StringRef token = source[index];
        if (token == ")")
            return !is_one_of(source[source.partner(index) - 1], {"if", "for", "while", "constexpr"});
        return !token.empty() && (token == "]" || llvm::isDigit(token[0]) ||
                                  (is_word(token) && !is_one_of(token, {"return", "else", "do"})));
    }

    i64 start_of_postfix(i64 last) const {
        for (;; --last) {
            if (source[last] == "]")
                last = source.partner(last);
            else if (is_word(source[last]) && is_one_of(source[last - 1], {".", "->", "::"}))
                --last;
            else if (!is_one_of(source[last], {"++", "--"}))
                break;
        }
        if (source[last] != ")")
            return last;
        i64 opening = source.partner(last), cast = opening - 1;
        if (source[cast] != ">")
            return is_word(source[cast]) && ends_operand(cast) ? -1 : opening;
        while (!source[cast].empty() && !source[cast].ends_with("_cast") && source[cast] != ";")
            --cast;
        return cast;
    }

    i64 start_of_unary(i64 last) const {
        i64 start = start_of_postfix(last);
        for (;;) {
            if (is_one_of(source[start - 1], {"*", "&"}))
                --start;
            else if (source[start - 1] == ")" && source[start - 2] == "*")
                start = source.partner(start - 1);
            else
                return ends_operand(start - 1) ? -1 : start; // which is a declaration
        }
    }

    // A choice between two elements has the place of its condition.
    bool starts_condition(i64 index) const { return source[end_of_operand(index)] == "?"; }

    i64 end_of_operand(i64 index) const {
        for (; !is_one_of(source[index], {"", ";", ",", ")", "]", "}", ":", "?"}); ++index)
            if (is_one_of(source[index], {"(", "[", "{"}))
                index = source.partner(index);
        return index;
    }

    // All the accesses of a macro have its place.
    bool has_one_access(i64 index, i64 end) {
        int names = 0;
        for (; index < end; ++index) {
            StringRef token = source[index];
            if (source.hides_subscript(token) || token == "->" || (token == "*" && !ends_operand(index - 1)))
                return false;
            Found named = is_word(token) ? variable(index) : Found{};
            names += (named && named->array.is_declared) || (is_word(token) && source[index + 1] == "[");
        }
        return names <= 1 && steps <= longest_chain;
    }

    Found sum(i64 index) {
        Found found = unary(index);
        if (found && is_one_of(source[found->end], {"+", "-"})) {
            if (found->rank == 0)
                return {};
            found->end = end_of_operand(found->end);
        }
        return found;
    }

    // The rank of a pointer with the type between these tokens, or 0.
    int rank_of_type(i64 start, i64 end) const {
        int stars = 0, dimensions = 0;
        for (i64 index = start; index < end; ++index) {
            stars += source[index] == "*";
            dimensions += source[index] == "[";
        }
        return stars == 1 && is_one_of(source[end - 1], {"*", "]"}) ? 1 + dimensions : 0;
    }

    static Found cast(Found found, int rank) {
        return found && found->rank > 0 && rank ? Reference{found->array, rank, found->end} : Found{};
    }

    Found unary(i64 index) {
        StringRef token = source[index];
        if (++steps > longest_chain)
            return {};
        if (token == "*" || token == "&") {
            Found found = unary(index + 1);
            return found && (found->rank += token == "&" ? 1 : -1) >= 0 ? found : Found{};
        }
        if (i64 closing = token == "(" ? source.partner(index) : 0; closing && source[closing - 1] == "*")
            return cast(unary(closing + 1), rank_of_type(index + 1, closing));
        Found found = primary(index);
        while (found) {
            StringRef next = source[found->end];
            if (next == "[" || next == "->")
                --found->rank;
            if (next == "[")
                found->end = source.partner(found->end) + 1;
            else if ((next == "." || next == "->") && found->rank == 0 && is_word(source[found->end + 1]))
                found->end += 2;
            else if ((next == "++" || next == "--") && found->rank > 0)
                ++found->end;
            else
                return is_one_of(next, {"(", ".", "->", "::"}) ? Found{} : found;
            if (found->rank < 0)
                return {};
        }
        return {};
    }

    Found primary(i64 index) {
        i64 opening = index;
        if (source[index].ends_with("_cast") && source[index + 1] == "<")
            while (!source[opening].empty() && !(source[opening] == "(" && source[opening - 1] == ">"))
                ++opening;
        if (source[opening] != "(")
            return is_word(source[index]) ? variable(index) : Found{};
        Found found = sum(opening + 1);
        if (!found || source[found->end++] != ")")
            return {};
        return opening == index ? found : cast(found, rank_of_type(index + 2, opening - 1));
    }

    Found variable(i64 index) {
        if (is_one_of(source[index - 1], {".", "->"}))
            return {};
        while (source[index + 1] == "::")
            index += 2;
        Declaration declared = declaration_of(source, source[index], index);
        if (source[index - 1] == "::" && declared.space != Declaration::Device)
            declared = {};
        if (declared.space == Declaration::Other) {
            Found target = declared.name < 0 ? Found{} : target_of(declared.name);
            return target ? Reference{target->array, target->rank, index + 1} : Found{};
        }
        int rank = declared.space ? 0 : 1;
        for (i64 next = declared.name + 1; declared.space && source[next] == "["; next = source.partner(next) + 1)
            ++rank;
        // Dynamic arrays all start at one address, so they count as one.
        const void *identity = declared.space == Declaration::Dynamic ? nullptr : source[declared.name].data();
        bool is_shared = declared.space == Declaration::Shared || declared.space == Declaration::Dynamic;
        // Each instance of a template has its own, and a launch has one instance of its kernel.
        bool is_single = declared.space == Declaration::Shared && is_in_kernel(source, declared.name);
        u32 bytes = is_single ? size_of_array(source, declared.name) : 0;
        return Reference{{source[index].str(), is_shared, identity, declared.least_element, bytes,
                          declared.space != Declaration::None},
                         rank,
                         index + 1};
    }

    // Of the pointer or the reference that is declared there.
    Found target_of(i64 name) {
        i64 list = parameter_list_of(source, name), equals = name + 1 + (source[name + 1] == ")");
        while (source[equals] == "[")
            equals = source.partner(equals) + 1;
        bool is_reference = source[name - 1] == "&", is_set = list >= 0 || source[equals] == "=";
        Found target = list >= 0 ? argument_for(name, list) : is_set ? assigned(equals + 1) : Found{};
        // A copy of an element is no part of the array.
        if (is_set && (!target || target->rank == 0))
            return is_reference ? target : Found{};
        std::optional<std::vector<i64>> values = assignments_to(source, name);
        if (!values || (!is_set && !is_one_of(source[equals], {";", ","})))
            return {};
        for (i64 start : *values) {
            if (source[start] == source[name] && is_one_of(source[start + 1], {"+", "-"}) && !starts_condition(start))
                continue;
            Found later = assigned(start);
            if (!later || later->rank == 0 || (target && !is_alike(*target, *later)))
                return {};
            target = later;
        }
        return target;
    }

    Found assigned(i64 start) {
        Found value = sum(start);
        return value && is_one_of(source[value->end], {";", ","}) ? value : Found{};
    }

    static bool is_alike(const Reference &one, const Reference &other) {
        return one.rank == other.rank && one.array.name == other.array.name &&
               one.array.declaration == other.array.declaration;
    }

    // The line tables say where the function was inlined.
    Found argument_for(i64 parameter, i64 list) {
        StringRef function = source[list - 1];
        const Source *calling = frames.size() > 1 ? source_of(lines, frames[1]) : nullptr;
        if (!calling || StringRef(frames[0].function).split('<').first != function)
            return {};
        auto [opening, end] = calling->at(frames[1].line, frames[1].column);
        if (end != opening + 1 || (*calling)[opening++] != function)
            return {};
        if ((*calling)[opening] == "<")
            while (!(*calling)[opening].empty() && !((*calling)[opening] == "(" && (*calling)[opening - 1] == ">"))
                ++opening;
        // Commas between angle brackets and default arguments give other counts.
        std::vector<Source::Range> parameters = source.items(list), arguments = calling->items(opening);
        if ((*calling)[opening] != "(" || parameters.size() != arguments.size())
            return {};
        auto [start, stop] =
            arguments[llvm::count_if(parameters, [&](auto range) { return range.second <= parameter; })];
        Found given = Reader(lines, frames.subspan(1), *calling, steps).sum(start);
        return given && given->end == stop ? given : Found{};
    }

    const SourceLines &lines;
    std::span<const Frame> frames;
    const Source &source;
    int &steps;
};

} // namespace

std::optional<NamedArray> array_at(const SourceLines &lines, u32 address, Transfer::Kind kind) {
    Frames frames = lines.exactly_at(address);
    const Frame *frame = own_frame(frames);
    const Source *source = frame ? source_of(lines, *frame) : nullptr;
    if (!source)
        return {};
    int steps = 0;
    size_t depth = frame - frames.data();
    Found found = Reader(lines, std::span(frames).subspan(depth), *source, steps).access(kind, depth > 0);
    return found ? std::optional(found->array) : std::nullopt;
}

} // namespace gfxisa::sanitizer
