#include "record.h"

#include "fault.h"
#include "findings.h"
#include "workgroup.h"

#include <fcntl.h>
#include <gfxisa/recording.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/xxhash.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gfxisa::widths {
namespace {

namespace json = llvm::json;

constexpr int format_version = 1;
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

bool LaunchRecord::is_wanted() { return !history().folder.empty(); }

LaunchRecord::LaunchRecord(const Dispatch &dispatch) : dispatch(dispatch), test(running_test()) {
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

Buffer *LaunchRecord::add(std::string name, u64 base, u64 size) {
    if ((reached_bytes += size) > reach_of_launch || buffers.size() == most_buffers)
        give_up("too much memory");
    return is_followed() ? by_base[base] = &buffers.emplace_back(std::move(name), base, size) : nullptr;
}

Buffer *LaunchRecord::variable_at(u64 address) {
    for (const auto &[symbol, bytes] : dispatch.program.globals)
        if (u64 base = reinterpret_cast<u64>(bytes.data()); address - base < bytes.size())
            return add(demangled(without_suffix(symbol)), base, bytes.size());
    return nullptr;
}

// The word, or what stands for it on every card if it is a pointer. Its buffer gets `name`, unless it has one.
u64 LaunchRecord::portable(u64 word, const std::string &name) {
    std::optional<Allocation> target = target_of(word);
    if (!target || !target->size)
        return word;
    u64 inside = std::min<u64>(word, target->base + target->size - 1);
    const Pages &image = dispatch.program.image;
    Buffer *buffer = known_at(inside);
    if (!buffer)
        buffer = inside - reinterpret_cast<u64>(image.data()) < image.size() ? variable_at(inside)
                                                                             : add(name, target->base, target->size);
    return buffer ? hash(buffer->name.data(), buffer->name.size()) + word - buffer->base : word;
}

void LaunchRecord::read_arguments() {
    const Memory &memory = dispatch.program.memory;
    Allocation last = memory.nearest(reinterpret_cast<void *>(~u64(0))).value_or(Allocation{});
    lowest = memory.nearest(nullptr).value_or(Allocation{}).base;
    highest = last.base + last.size;
    std::string all;
    for (int number = 1; const Argument &argument : dispatch.kernel.arguments) {
        std::string bytes(reinterpret_cast<const char *>(dispatch.launch.arguments.data()) + argument.offset,
                          argument.size);
        for (u32 at = -argument.offset % 8; at + 8 <= argument.size; at += 8) {
            u64 word = word_at(reinterpret_cast<u64>(&bytes[at]));
            u64 named = portable(word, argument.size == 8 ? text("argument %d", number)
                                                          : text("the pointer at byte %u of argument %d", at, number));
            if (named != word)
                pointer_arguments.insert(word);
            std::memcpy(&bytes[at], &named, sizeof named);
        }
        all += bytes;
        ++number;
    }
    arguments = hash(all.data(), all.size());
    take_digests();
}

// Of each buffer that has none yet, and of those that it points to.
void LaunchRecord::take_digests() {
    for (; digested < buffers.size() && is_followed(); ++digested) {
        Buffer &buffer = buffers[digested];
        std::string copy;
        for (u64 at = -buffer.base % 8; at + 8 <= buffer.size && is_followed(); at += 8) {
            u64 word = word_at(buffer.base + at);
            if (!target_of(word))
                continue;
            if (copy.empty())
                copy.assign(reinterpret_cast<const char *>(buffer.base), buffer.size);
            word = portable(word, text("the pointer at byte %lu of %s", at, buffer.name.c_str()));
            std::memcpy(&copy[at], &word, sizeof word);
            buffer.marks.resize(buffer.dwords());
            buffer.marks[at / 4] = buffer.marks[(at + 4) / 4] = Address;
        }
        buffer.digest = hash(copy.empty() ? reinterpret_cast<const char *>(buffer.base) : copy.data(), buffer.size);
    }
}

Buffer *LaunchRecord::look_up(Workgroup &workgroup, u64 address) {
    if (!is_followed())
        return nullptr;
    Buffer *found = known_at(address);
    if (const Pages &image = dispatch.program.image;
        !found && address - reinterpret_cast<u64>(image.data()) < image.size()) {
        found = variable_at(address);
        take_digests();
    } else if (!found && workgroup.allocation_at(address)->writable) {
        // What the machine lends a kernel, such as the buffer of printf(), is in no allocation.
        if (workgroup.allocation_at(address)->pageable || target_of(address))
            give_up("memory that no argument points to");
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

void LaunchRecord::finish(bool raced) {
    History &past = history();
    past.work += std::min(work, work_of_launch);
    if (raced)
        give_up("a race");
    json::Array listed, places;
    for (Buffer &buffer : buffers) {
        if (!is_followed())
            break;
        json::Object entry{{"name", utf8(buffer.name)},
                           {"base", buffer.base},
                           {"size", buffer.size},
                           {"digest", buffer.digest},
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
                                          {"arguments", arguments},
                                          {"obstacle", obstacle},
                                          {"has_wandered", has_wandered},
                                          {"consumed", json::Array(consumed)},
                                          {"buffers", is_followed() ? std::move(listed) : json::Array{}},
                                          {"sites", std::move(places)},
                                      })
                                   << "\n";
    append(past.folder + "/launches.jsonl", line);
}

} // namespace gfxisa::widths
