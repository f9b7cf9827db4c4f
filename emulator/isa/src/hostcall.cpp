#include "hostcall.h"

#include "fault.h"

#include <cstdio>
#include <cstring>
#include <span>
#include <utility>

namespace gfxisa {
namespace {

constexpr u32 printf_service = 2, awaiting_reply = 1;

// A message is 64-bit words. A string is among them with its terminator, padded to a whole word.
class MessageReader {
public:
    explicit MessageReader(std::span<const u64> words) : words(words) {}

    u64 word() { return position < words.size() ? words[position++] : 0; }

    std::string string() {
        auto *start = reinterpret_cast<const char *>(words.data() + position);
        std::string result(start, strnlen(start, (words.size() - position) * sizeof(u64)));
        position = std::min(position + result.size() / sizeof(u64) + 1, words.size());
        return result;
    }

private:
    std::span<const u64> words;
    size_t position = 0;
};

// `specifier` runs from the % to the conversion letter.
std::string convert(std::string_view specifier, MessageReader &arguments) {
    std::string format;
    bool wide = false;
    for (char letter : specifier.substr(0, specifier.size() - 1)) {
        if (letter == '*') {
            int number = arguments.word();
            if (number < 0 && format.ends_with('.'))
                format.pop_back();
            else
                format += std::to_string(number);
        } else if (std::strchr("lLjzt", letter)) {
            wide = true;
        } else if (std::strchr("%-+ #.0123456789h", letter)) {
            format += letter;
        }
    }
    char conversion = specifier.back();
    if (conversion == '%')
        return "%";
    if (conversion == 's')
        return text((format + 's').c_str(), arguments.string().c_str());
    u64 word = arguments.word();
    if (conversion == 'n')
        return "";
    if (std::strchr("aAeEfFgG", conversion))
        return text((format + conversion).c_str(), std::bit_cast<f64>(word));
    if (conversion == 'p')
        return text((format + 'p').c_str(), reinterpret_cast<void *>(word));
    if (wide && conversion != 'c')
        return text((format + 'l' + conversion).c_str(), word);
    return text((format + conversion).c_str(), u32(word));
}

std::string render(MessageReader &message) {
    std::string format = message.string(), output;
    for (size_t done = 0;;) {
        size_t start = format.find('%', done);
        size_t end = start == format.npos ? start : format.find_first_of("%diouxXaAeEfFgGcspn", start + 1);
        if (end == format.npos)
            return output + format.substr(done);
        output += format.substr(done, start - done);
        output += convert(std::string_view(format).substr(start, end + 1 - start), message);
        done = end + 1;
    }
}

} // namespace

void Hostcalls::reset() {
    buffer.headers = buffer.header_storage;
    buffer.payloads = buffer.payload_storage;
    buffer.doorbell = buffer.signal;
    buffer.free_stack = buffer.index_mask = packet_count - 1;
    buffer.ready_stack = 0;
    std::ranges::fill(buffer.signal, 0);
    for (u64 packet = 1; packet < packet_count; ++packet)
        buffer.header_storage[packet] = {packet - 1, 0, 0, 0};
    messages.clear();
    last_error.clear();
}

bool Hostcalls::serve() {
    u64 ready = std::exchange(buffer.ready_stack, 0), packet = ready % packet_count;
    for (u64 served = 0; packet != 0 && served < packet_count; ++served) {
        Header &header = buffer.header_storage[packet];
        if (header.service != printf_service)
            fail_lane(FaultKind::Unsupported, any_lane, "the emulator lacks hostcall service %u", header.service);
        each_active(header.active, [&](int lane) { receive(buffer.payload_storage[packet][lane]); });
        header.control &= ~awaiting_reply;
        packet = header.next % packet_count;
    }
    return ready != 0;
}

// The first word has a flag for the message's beginning, one for its end, the count of words here, and its number.
void Hostcalls::receive(Payload &payload) {
    bool begins = payload[0] & 1, ends = payload[0] & 2;
    u64 count = payload[0] >> 5 & 7, number = begins ? next_message++ : payload[0] >> 8;
    std::vector<u64> &words = messages[number];
    words.insert(words.end(), payload.begin() + 1, payload.begin() + 1 + count);
    payload[0] = number << 8;
    if (!ends)
        return;
    MessageReader message(words);
    FILE *stream = message.word() & 1 ? stderr : stdout;
    std::string output = render(message);
    payload[0] = std::fwrite(output.data(), 1, output.size(), stream);
    std::fflush(stream);
    if (stream == stderr)
        last_error = output.substr(0, output.find_last_not_of('\n') + 1);
    messages.erase(number);
}

} // namespace gfxisa
