#include "names.h"

#include <fstream>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <map>
#include <sstream>

namespace gfxisa::sanitizer {
namespace {

using llvm::StringRef;

struct Token {
    StringRef text;
    u32 line, column;
};

bool is_letter(char letter) { return llvm::isAlnum(letter) || letter == '_'; }
bool is_word(StringRef text) { return !text.empty() && is_letter(text[0]) && !llvm::isDigit(text[0]); }
bool is_one_of(StringRef text, std::initializer_list<StringRef> words) { return llvm::is_contained(words, text); }

// How much of `rest` the token, the comment or the directive at its start takes.
size_t length_of_first(StringRef rest) {
    if (rest.starts_with("/*"))
        return std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    bool is_quoted = rest[0] == '"' || rest[0] == '\'';
    if (is_quoted || rest[0] == '#' || rest.starts_with("//")) {
        size_t end = 1;
        while (end < rest.size() && rest[end] != '\n' && !(is_quoted && rest[end] == rest[0]))
            end += 1 + (rest[end] == '\\');
        return std::min(end + is_quoted, rest.size());
    }
    if (is_letter(rest[0]))
        return std::min(rest.find_if_not(is_letter), rest.size());
    for (StringRef sign : {"<<=", ">>=", "->", "::", "++", "--", "&&", "||"})
        if (rest.starts_with(sign))
            return sign.size();
    return 1 + (rest.size() > 1 && rest[1] == '=' && StringRef("+-*/%&|^<>=!").contains(rest[0]));
}

// A file's tokens, without its comments and directives.
class Source {
public:
    explicit Source(const std::string &path) {
        std::ostringstream whole;
        whole << std::ifstream(path).rdbuf();
        contents = whole.str();
        u32 line = 1, column = 1;
        for (StringRef rest = contents; !rest.empty();) {
            StringRef first = rest.take_front(length_of_first(rest));
            if (!llvm::isSpace(first[0]) && first[0] != '#' && !first.starts_with("//") && !first.starts_with("/*"))
                tokens.push_back({first, line, column});
            line += first.count('\n');
            column = first.contains('\n') ? first.size() - first.rfind('\n') : column + first.size();
            rest = rest.drop_front(first.size());
        }
    }

    std::string contents;

    // Empty outside the file.
    StringRef operator[](i64 index) const { return u64(index) < tokens.size() ? tokens[index].text : ""; }

    // The token that starts there, or -1.
    i64 at(u32 line, u32 column) const {
        auto place = [](const Token &token) { return std::pair(token.line, token.column); };
        auto found = std::ranges::lower_bound(tokens, std::pair(line, column), {}, place);
        return found != tokens.end() && place(*found) == std::pair(line, column) ? found - tokens.begin() : -1;
    }

    // The bracket that matches this one, looking forwards or backwards.
    i64 partner(i64 bracket) const {
        StringRef own = (*this)[bracket], signs = "([{)]}";
        size_t kind = signs.find(own);
        i64 step = kind < 3 ? 1 : -1, index = bracket;
        for (int depth = 1; depth > 0 && !(*this)[index += step].empty();)
            depth += ((*this)[index] == own) - ((*this)[index] == signs.substr((kind + 3) % 6, 1));
        return index;
    }

private:
    std::vector<Token> tokens;
};

// Such as `tile[y][x].sum`, by its first token and the one after its last.
struct Element {
    i64 name, end;
    int rank = 0;
};

Element element_from(const Source &source, i64 name) {
    Element element{name, name + 1};
    for (; source[element.end] == "["; ++element.rank)
        element.end = source.partner(element.end) + 1;
    while (source[element.end] == "." && is_word(source[element.end + 1]))
        element.end += 2;
    return element;
}

Element element_until(const Source &source, i64 last) {
    while (is_word(source[last]) && source[last - 1] == ".")
        last -= 2;
    while (source[last] == "]")
        last = source.partner(last) - 1;
    return element_from(source, last);
}

// A choice between two elements has the place of its condition.
bool starts_condition(const Source &source, i64 index) {
    for (; !is_one_of(source[index], {"", ";", ",", ")", "]", "}", ":", "?"}); ++index)
        if (is_one_of(source[index], {"(", "[", "{"}))
            index = source.partner(index);
    return source[index] == "?";
}

// clang places a read at its name or its member, a write at its operator, and a call at its function.
std::optional<Element> element_at(const Source &source, i64 index, Transfer::Kind kind, bool is_inlined_call) {
    StringRef token = source[index];
    if (is_inlined_call) {
        if (kind != Transfer::Atomic || !token.starts_with("atomic") || source[index + 1] != "(" ||
            source[index + 2] != "&")
            return {};
        Element element = element_from(source, index + 3);
        return source[element.end] == "," ? std::optional(element) : std::nullopt;
    }
    bool updates = is_one_of(token, {"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"});
    if (updates || (token == "=" && kind == Transfer::Store)) {
        Element element = element_until(source, index - 1);
        bool is_whole = element.end == index && !is_one_of(source[element.name - 1], {"*", "&"});
        return is_whole ? std::optional(element) : std::nullopt;
    }
    if (kind != Transfer::Load || !is_word(token))
        return {};
    Element element = source[index - 1] == "." ? element_until(source, index) : element_from(source, index);
    bool goes_on = is_one_of(source[element.end], {"[", "(", "->"}) || starts_condition(source, element.end);
    return goes_on ? std::nullopt : std::optional(element);
}

struct Declaration {
    enum Space { None, Shared, Device, Other } space = None;
    i64 name = -1;
    u32 least_element = 1;
};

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
        // Dynamic arrays all start at one address.
        found.space =
            may_be_pointer || (is_extern && found.space == Declaration::Shared) ? Declaration::Other : found.space;
    } else {
        bool may_declare =
            follows_type || (after != "[" && (may_be_pointer || before == ">" || (before == "," && after == "=")));
        found.space = may_declare ? Declaration::Other : Declaration::None;
    }
    return found;
}

// From the innermost block outwards. Two in one block are under `#if`s, of which we do not know the live one.
Declaration declaration_of(const Source &source, i64 use) {
    Declaration found;
    for (i64 index = use - 1; index >= 0 && !(found.space && source[index] == "{"); --index) {
        if (source[index] == "}")
            index = source.partner(index);
        if (source[index] != source[use] || is_one_of(source[index - 1], {".", "->", "::"}))
            continue;
        if (Declaration here = declaration_at(source, index); here.space)
            found = found.space ? Declaration{Declaration::Other} : here;
    }
    return found;
}

} // namespace

std::optional<NamedArray> array_at(const SourceLines &lines, u32 address, Transfer::Kind kind) {
    static auto &sources = *new std::map<std::pair<const SourceLines *, std::string>,
                                         std::optional<Source>>; // sites keep the tables alive
    Frames frames = lines.exactly_at(address);
    const Frame *frame = own_frame(frames);
    if (!frame || frame->in_library() || !frame->column)
        return {};
    auto [entry, is_new] = sources.try_emplace({&lines, frame->file}, std::in_place, frame->file);
    // `check` names files from the top of its copy, which is what it built. Any other may have been edited since.
    if (is_new && frame->file.starts_with('/') && !lines.was_compiled_from(entry->second->contents))
        entry->second.reset();
    if (!entry->second)
        return {};
    const Source &source = *entry->second;
    std::optional<Element> element =
        element_at(source, source.at(frame->line, frame->column), kind, frame != &frames.front());
    if (!element || !is_word(source[element->name]) || is_one_of(source[element->name - 1], {".", "->", "::"}))
        return {};
    Declaration declared = declaration_of(source, element->name);
    // A further subscript would be of a pointer that the array holds.
    if (declared.space == Declaration::Other ||
        (declared.space && element_from(source, declared.name).rank != element->rank))
        return {};
    return NamedArray{source[element->name].str(), declared.space == Declaration::Shared, source[declared.name].data(),
                      declared.least_element};
}

} // namespace gfxisa::sanitizer
