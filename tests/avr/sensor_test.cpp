#include "avr/variants.hpp"
#include "core/base/text.hpp"
#include "support/sandbox.hpp"

using namespace simeck;
using namespace simeck::avr;

namespace {

constexpr size_t eeprom_bytes = 20;
constexpr size_t counter_digits = 16;
constexpr size_t line_bytes = 32;

Bytes eeprom_with(uint32_t next_boot) {
    Bytes eeprom{0x9c, 0x01, 0xf2, 0x33, 0x84, 0x55, 0xe6, 0x07,
                 0x18, 0xa9, 0x0a, 0xbb, 0x4c, 0x0d, 0xde, 0x7f};
    for (int shift = 0; shift < 32; shift += 8) {
        eeprom.push_back(next_boot >> shift & 0xff);
    }
    return eeprom;
}

/// The example firmware from power-on, measuring random voltages.
class Sensor {
public:
    Sensor(const std::string& mcu, const Bytes& eeprom) : chip(Firmware(mcu, "sensor")) {
        chip.write_eeprom(eeprom);
        chip.connect_adc([this] {
            const uint16_t reading = random_() % 1024;
            readings.push_back(reading & 0xff);
            readings.push_back(reading >> 8);
            return reading;
        });
    }

    /// Runs until the next line is complete, and returns it.
    std::string next_line() {
        const size_t start = chip.uart().size();
        chip.run_until([&] { return chip.uart().size() > start && chip.uart().back() == '\n'; });
        return chip.uart().substr(start);
    }

    std::string next_counter() { return next_line().substr(0, counter_digits); }

    Simulator chip;
    Bytes readings;

private:
    std::mt19937 random_{328};
};

/// The manual's shell block that holds `word`, as a script.
std::string manual_block(const Sandbox& box, const std::string& word) {
    const std::string manual = box.ok("cat \"$SOURCE/docs/research/avr.md\"").out;
    const std::string fence = "```sh\n";
    const size_t start = manual.rfind(fence, manual.find(word)) + fence.size();
    return manual.substr(start, manual.find("```", start) - start);
}

}  // namespace

TEST_CASE("two ranks decrypt the sensor's UART bytes to its readings, as the manual says") {
    const std::string mcu = GENERATE(from_range(mcus));
    const Sandbox box;
    // The manual's key is random, and a seeded one keeps the test repeatable.
    box.ok(manual_block(box, "openssl rand"));
    REQUIRE(box.read("eeprom.bin") == box.read("sensor.key") + std::string(4, '\0'));
    REQUIRE(box.read("eeprom.bin").size() == eeprom_bytes);
    const Bytes eeprom = eeprom_with(0);
    box.write("sensor.key", text_of(ByteView(eeprom).first(16)));

    // Boot 0 is reset in the middle of its second line.
    Sensor before(mcu, eeprom);
    const size_t line_length = before.next_line().size();
    before.chip.run_until([&] { return before.chip.uart().size() > line_length * 3 / 2; });
    Sensor after(mcu, before.chip.read_eeprom(eeprom_bytes));
    for (int line = 0; line < 3; ++line) {
        after.next_line();
    }
    box.write("capture.txt", before.chip.uart() + after.chip.uart());

    box.ok("mpirun() { command $MPIRUN \"$@\"; }\n" + manual_block(box, "basenc"));
    REQUIRE(after.readings.size() == 3 * line_bytes);
    CHECK(to_hex(bytes_of(box.read("readings.bin"))) == to_hex(after.readings));
}

TEST_CASE("the sensor has stored the next boot's number before it sends a byte") {
    const std::string mcu = GENERATE(from_range(mcus));
    Sensor first(mcu, eeprom_with(7));
    first.chip.run_until([&] { return !first.chip.uart().empty(); });
    const Bytes after_reset = first.chip.read_eeprom(eeprom_bytes);
    CHECK(after_reset == eeprom_with(8));

    Sensor second(mcu, after_reset);
    CHECK(second.next_counter() == "0000000008000000");
    CHECK(second.next_counter() == "0400000008000000");
}

TEST_CASE("a power cut between the bytes of a carry never brings back a boot's number") {
    const std::string mcu = GENERATE(from_range(mcus));
    Sensor sensor(mcu, eeprom_with(0x00ffffff));
    std::vector<Bytes> states{eeprom_with(0x00ffffff)};
    sensor.chip.run_until([&] {
        if (Bytes now = sensor.chip.read_eeprom(eeprom_bytes); now != states.back()) {
            states.push_back(std::move(now));
        }
        return !sensor.readings.empty();
    });
    CHECK(states == std::vector{eeprom_with(0x00ffffff), eeprom_with(0x01ffffff),
                                eeprom_with(0x0100ffff), eeprom_with(0x010000ff),
                                eeprom_with(0x01000000)});
}

TEST_CASE("the sensor sends no readings when erased, or out of boot numbers") {
    const std::string mcu = GENERATE(from_range(mcus));
    Sensor sensor(mcu, GENERATE(Bytes(eeprom_bytes, 0xff), eeprom_with(0xffffffff)));
    sensor.chip.run_until([&] { return sensor.chip.is_halted(); });
    CHECK(sensor.chip.uart() == "error: no usable key; write a new one to the EEPROM\n");
    CHECK(sensor.readings.empty());
}
