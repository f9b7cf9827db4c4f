#include "record.h"

#include "fault.h"
#include "findings.h"
#include "workgroup.h"

#include <fcntl.h>
#include <gfxisa/recording.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/xxhash.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gfxisa::widths {
namespace {

namespace json = llvm::json;

constexpr int format_version = 2;
constexpr u64 mebibyte = 1 << 20;

// Work is counted in instructions of one lane.
constexpr u64 work_of_launch = 1 << 27, work_of_test = 1 << 29;
constexpr u64 reach_of_launch = 64 * mebibyte, writes_of_launch = 4 * mebibyte, writes_of_test = 16 * mebibyte;
constexpr u64 disk_of_run = 512 * mebibyte;
constexpr u32 launches_of_kernel = 8; // in one test
constexpr size_t most_buffers = 1024;

// What goes on from one launch to the next.
struct History {
    const std::string folder = variable_of_run("GFXFORGE_EMULATOR_LAUNCHES");

    // Of the test that is running.
    std::string test;
    u64 work = 0, written_bytes = 0;
    // Triton gives one name to all that it makes of a function. These are their descriptors, with their launches.
    std::map<std::string, std::vector<std::pair<uintptr_t, u32>>> variants;

    struct Output {
        u64 size;
        uintptr_t kernel;
    };
    std::map<u64, Output> unread; // by base: what recorded launches wrote, and no other kernel has read since
};

History &history() {
    static History &only = *new History; // outlives launches made while the process exits
    return only;
}

u64 hash(const void *bytes, size_t size) { return llvm::xxh3_64bits({static_cast<const u8 *>(bytes), size}); }

// For digests that are sums, and so do not depend on the order of the waves.
u64 term(u32 index, u32 value) {
    u64 mixed = (u64(value) << 32 | index) * 0x9e3779b97f4a7c15 + 1;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
    return mixed ^ mixed >> 32;
}

u64 word_at(u64 address) {
    u64 word;
    std::memcpy(&word, reinterpret_cast<const void *>(address), sizeof word);
    return word;
}

// The compiler ends a local symbol's name with a hash of its command line, which names the card.
std::string without_suffix(std::string_view symbol) { return std::string(symbol.substr(0, symbol.find('.', 1))); }

u64 size_of(const std::string &path) {
    struct stat status;
    return stat(path.c_str(), &status) == 0 ? status.st_size : 0;
}

// Where the bytes went. All the processes of a run append to the same files.
std::optional<u64> append(const std::string &path, std::string_view bytes) {
    int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0)
        return {};
    bool whole = write(file, bytes.data(), bytes.size()) == ssize_t(bytes.size());
    u64 end = lseek(file, 0, SEEK_CUR);
    close(file);
    return whole ? std::optional(end - bytes.size()) : std::nullopt;
}

std::string contents_of(const Buffer &buffer) {
    std::string bytes(reinterpret_cast<const char *>(buffer.base), buffer.size);
    bytes.resize(buffer.dwords() * 4);
    for (const std::vector<u32> *words : {&buffer.marks, &buffer.writers})
        bytes.append(reinterpret_cast<const char *>(words->data()), words->size() * 4);
    return bytes;
}

} // namespace

void Buffer::visit(u64 address, u32 bytes, bool reads, u32 workgroup) {
    u64 from = address - base, end = std::min(from + bytes, size);
    for (u32 index = from / 4; index * 4 < end; ++index) {
        u32 &visitor = visitors[index];
        if (visitor && visitor <= workgroup + 1)
            continue;
        division += term(index, workgroup + 1) - (visitor ? term(index, visitor) : 0);
        if (std::exchange(visitor, workgroup + 1))
            continue;
        extent += term(index, 0);
        u32 value = 0;
        std::memcpy(&value, reinterpret_cast<const void *>(base + index * 4), std::min<u64>(size - index * 4, 4));
        seen += reads || (from | bytes) % 4 ? term(index, value) : 0;
    }
}

bool LaunchRecord::is_wanted() { return !history().folder.empty(); }

LaunchRecord::LaunchRecord(const Dispatch &dispatch)
    : dispatch(dispatch), argument_use(dispatch.launch.arguments.size()), test(running_test()) {
    History &past = history();
    // Outside pytest there is no test to share the limits of one.
    if (test != past.test || test.empty())
        past.work = past.written_bytes = 0;
    if (std::exchange(past.test, test) != test)
        past.variants.clear();
    auto &variants = past.variants[dispatch.kernel.name];
    variant =
        std::ranges::find(variants, dispatch.kernel.descriptor, &std::pair<uintptr_t, u32>::first) - variants.begin();
    if (variant == variants.size())
        variants.emplace_back(dispatch.kernel.descriptor, 0);
    u32 earlier = variants[variant].second++;
    u64 disk = size_of(past.folder + "/memory") + size_of(past.folder + "/launches.jsonl");
    is_first = earlier == 0 && disk < disk_of_run;
    allowance = std::min(work_of_launch, work_of_test - std::min(past.work, work_of_test));
    if (earlier >= launches_of_kernel || !allowance || disk >= disk_of_run)
        give_up("too many launches before");
    else
        read_arguments();
}

void LaunchRecord::give_up(const char *why) {
    if (is_followed())
        obstacle = why;
    latest = nullptr;
    allowance = ~u64(0);
}

// A pointer may be one past the end.
std::optional<Allocation> LaunchRecord::target_of(u64 pointer) const {
    if (pointer < lowest || pointer > highest)
        return {};
    std::optional<Allocation> near = dispatch.program.memory.nearest(reinterpret_cast<void *>(pointer));
    return near && pointer - near->base <= near->size ? near : std::nullopt;
}

Buffer *LaunchRecord::known_at(u64 address) {
    auto above = by_base.upper_bound(address);
    Buffer *below = above == by_base.begin() ? nullptr : std::prev(above)->second;
    return below && address - below->base < below->size ? below : nullptr;
}

// Null if there are too many.
Buffer *LaunchRecord::add(std::string name, u64 base, u64 size) {
    if (buffers.size() == most_buffers)
        return nullptr;
    return by_base[base] = &buffers.emplace_back(std::move(name), base, size, buffers.size());
}

Buffer *LaunchRecord::variable_at(u64 address) {
    for (const auto &[symbol, bytes] : dispatch.program.globals)
        if (u64 base = reinterpret_cast<u64>(bytes.data()); address - base < bytes.size()) {
            std::string name = demangled(without_suffix(symbol));
            if (name == "gfxforge::meeting::notes")
                return layers_notes = {base, bytes.size()}, nullptr;
            Buffer *added = add(std::move(name), base, bytes.size());
            added ? void(added->is_variable = true) : give_up("too much memory");
            return added;
        }
    return nullptr;
}

// Null unless it points to one. A new buffer gets `name`.
Buffer *LaunchRecord::buffer_of(u64 pointer, llvm::function_ref<std::string()> name) {
    std::optional<Allocation> target = target_of(pointer);
    if (!target || !target->size)
        return nullptr;
    u64 inside = std::min<u64>(pointer, target->base + target->size - 1);
    const Pages &image = dispatch.program.image;
    if (Buffer *known = known_at(inside))
        return known;
    return inside - reinterpret_cast<u64>(image.data()) < image.size() ? variable_at(inside)
                                                                       : add(name(), target->base, target->size);
}

void LaunchRecord::read_arguments() {
    const Memory &memory = dispatch.program.memory;
    Allocation last = memory.nearest(reinterpret_cast<void *>(~u64(0))).value_or(Allocation{});
    lowest = memory.nearest(nullptr).value_or(Allocation{}).base;
    highest = last.base + last.size;
    for (int number = 1; const Argument &argument : dispatch.kernel.arguments) {
        for (u32 at = -argument.offset % 8; at + 8 <= argument.size; at += 8) {
            u64 word = word_at(reinterpret_cast<u64>(dispatch.launch.arguments.data()) + argument.offset + at);
            auto name = [&] {
                return argument.size == 8 ? text("argument %d", number)
                                          : text("the pointer at byte %u of argument %d", at, number);
            };
            if (Buffer *target = buffer_of(word, name)) {
                pointers.push_back({argument.offset + at, name(), target});
                pointer_arguments.insert(word);
            }
        }
        ++number;
    }
    // Those that a wave finds in its registers are not traced.
    using namespace llvm::amdhsa;
    u32 preload = reinterpret_cast<const kernel_descriptor_t *>(dispatch.kernel.descriptor)->kernarg_preload;
    u32 first = AMDHSA_BITS_GET(preload, KERNARG_PRELOAD_SPEC_OFFSET);
    u32 count = AMDHSA_BITS_GET(preload, KERNARG_PRELOAD_SPEC_LENGTH);
    for (u32 dword = first; dword < first + count; ++dword)
        argument_use.use(argument_use.of(4 * dword, 4));
}

// They share an allocation with the dispatch packet, which points to the kernel and to them.
std::optional<u64> LaunchRecord::argument_at(Workgroup &workgroup, u64 address) const {
    constexpr u32 kernel_object = 32, kernarg_address = 40;
    const Allocation *packet = workgroup.allocation_at(address);
    if (!packet || packet->writable || packet->size < kernarg_address + 8 ||
        word_at(packet->base + kernel_object) != dispatch.kernel.descriptor)
        return {};
    u64 offset = address - word_at(packet->base + kernarg_address);
    return offset < dispatch.launch.arguments.size() ? std::optional(offset) : std::nullopt;
}

void LaunchRecord::take_digest(Buffer &buffer) {
    reached_bytes += buffer.size;
    std::string copy;
    llvm::DenseMap<u32, u32> places;
    for (u64 at = -buffer.base % 8; at + 8 <= buffer.size; at += 8) {
        u64 word = word_at(buffer.base + at);
        if (word < lowest || word > highest)
            continue;
        Buffer *target =
            buffer_of(word, [&] { return text("the pointer at byte %lu of %s", at, buffer.name.c_str()); });
        if (!target)
            continue;
        if (copy.empty())
            copy.assign(reinterpret_cast<const char *>(buffer.base), buffer.size);
        auto [place, is_new] = places.try_emplace(target->number, buffer.targets.size());
        if (is_new)
            buffer.targets.push_back(target->number);
        word += term(place->second, 1) - target->base;
        std::memcpy(&copy[at], &word, sizeof word);
        buffer.marks.resize(buffer.dwords());
        buffer.marks[at / 4] = buffer.marks[(at + 4) / 4] = Address;
    }
    buffer.digest = hash(copy.empty() ? reinterpret_cast<const char *>(buffer.base) : copy.data(), buffer.size);
}

Buffer *LaunchRecord::look_up(Workgroup &workgroup, u64 address) {
    if (!is_followed() || is_of_layer(address))
        return nullptr;
    Buffer *found = known_at(address);
    if (const Pages &image = dispatch.program.image;
        !found && address - reinterpret_cast<u64>(image.data()) < image.size()) {
        found = variable_at(address);
    } else if (!found && workgroup.allocation_at(address)->writable) {
        // What the machine lends a kernel, such as the buffer of printf(), is in no allocation.
        if (workgroup.allocation_at(address)->pageable || target_of(address))
            give_up(buffers.size() == most_buffers ? "too much memory" : "memory that no argument points to");
    }
    if (found && !found->digest && reached_bytes + found->size > reach_of_launch) {
        give_up("too much memory");
    } else if (found && !found->digest) {
        take_digest(*found);
        found->visitors.resize(found->dwords());
    }
    return found && is_followed() ? latest = found : nullptr;
}

bool LaunchRecord::prepare_to_write(Buffer &buffer) {
    if (buffer.writers.empty()) {
        written_bytes += buffer.size;
        if (written_bytes > writes_of_launch || history().written_bytes + written_bytes > writes_of_test)
            return give_up("too much memory"), false;
        buffer.marks.resize(buffer.dwords());
        buffer.writers.resize(buffer.dwords());
    }
    return true;
}

u32 LaunchRecord::site_of(const Instruction &store) {
    auto [found, is_new] = site_numbers.try_emplace(store.address, sites.size() + 1);
    if (is_new)
        sites.push_back(store.address);
    return found->second;
}

void LaunchRecord::note_read(u64 address) {
    auto &unread = history().unread;
    auto above = unread.upper_bound(address);
    if (above == unread.begin())
        return;
    auto below = std::prev(above);
    if (address - below->first < below->second.size && below->second.kernel != dispatch.kernel.descriptor) {
        consumed.insert(below->first);
        unread.erase(below);
    }
}

// Marks follow a pointer from an argument or from memory. This finds the others, such as a function's address.
void LaunchRecord::mark_pointers(Buffer &buffer) const {
    for (u64 at = 0; at + 8 <= buffer.size; at += 4)
        if (buffer.writers[at / 4] && target_of(word_at(buffer.base + at)))
            buffer.marks[at / 4] = buffer.marks[at / 4 + 1] = anything;
}

// Unset bytes often hold a stale pointer, so a buffer is named after the first that was used.
json::Object LaunchRecord::describe_arguments() {
    const std::vector<bool> &used = argument_use.used();
    json::Object targets;
    for (const Pointer &pointer : llvm::reverse(pointers)) {
        targets[std::to_string(pointer.at)] = pointer.target->number;
        if (used[pointer.at] && !pointer.target->is_variable)
            pointer.target->name = pointer.name;
    }
    std::string mask;
    for (bool is_used : used)
        mask += is_used ? "ff" : "00";
    std::span bytes = dispatch.launch.arguments;
    return json::Object{
        {"values", llvm::toHex(llvm::ArrayRef(reinterpret_cast<const u8 *>(bytes.data()), bytes.size()))},
        {"used", std::move(mask)},
        {"pointers", std::move(targets)}};
}

void LaunchRecord::finish() {
    History &past = history();
    past.work += std::min(work, work_of_launch);
    json::Object arguments = describe_arguments();
    // The other card may have read what this one left alone. A digest can add buffers.
    for (size_t index = 0; index < buffers.size() && is_followed(); ++index)
        if (!buffers[index].digest && reached_bytes + buffers[index].size <= reach_of_launch)
            take_digest(buffers[index]);
    json::Array listed, places;
    for (Buffer &buffer : buffers) {
        if (!is_followed())
            break;
        json::Object entry{{"name", utf8(buffer.name)},
                           {"base", buffer.base},
                           {"size", buffer.size},
                           {"is_variable", buffer.is_variable},
                           {"digest", buffer.digest},
                           {"targets", json::Array(buffer.targets)},
                           {"extent", buffer.extent},
                           {"division", buffer.division},
                           {"seen", buffer.seen},
                           {"is_input", buffer.is_input},
                           {"is_read_back", buffer.is_read_back},
                           {"is_scattered", buffer.is_scattered}};
        if (!buffer.writers.empty()) {
            mark_pointers(buffer);
            std::optional<u64> offset = append(past.folder + "/memory", contents_of(buffer));
            if (!offset)
                give_up("a full disk");
            entry["offset"] = offset.value_or(0);
            entry["final_digest"] = hash(reinterpret_cast<const void *>(buffer.base), buffer.size);
            past.written_bytes += buffer.size;
            past.unread[buffer.base] = {buffer.size, dispatch.kernel.descriptor};
        }
        listed.push_back(std::move(entry));
    }
    if (!is_followed() && !is_first && consumed.empty())
        return;
    std::string kernel = demangled(without_suffix(dispatch.kernel.name));
    for (u32 address : is_followed() ? sites : std::vector<u32>{})
        places.push_back(
            to_json({"write", kernel, "", dispatch.program.lines ? dispatch.program.lines->at(address) : Frames{}}));
    std::string line;
    llvm::raw_string_ostream(line) << json::Value(json::Object{
                                          {"version", format_version},
                                          {"process", getpid()},
                                          {"test", utf8(test)},
                                          {"kernel", utf8(kernel)},
                                          {"variant", variant},
                                          {"lanes", dispatch.lanes},
                                          {"grid", json::Array(dispatch.launch.grid)},
                                          {"workgroup", json::Array(dispatch.launch.workgroup)},
                                          {"remainder", json::Array(dispatch.launch.remainder)},
                                          {"arguments", std::move(arguments)},
                                          {"obstacle", obstacle},
                                          {"has_wandered", has_wandered},
                                          {"has_teamwork", has_teamwork},
                                          {"consumed", json::Array(consumed)},
                                          {"buffers", is_followed() ? std::move(listed) : json::Array{}},
                                          {"sites", std::move(places)},
                                      })
                                   << "\n";
    append(past.folder + "/launches.jsonl", line);
}

} // namespace gfxisa::widths
