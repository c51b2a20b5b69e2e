#pragma once

#include <functional>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "core/base/bytes.hpp"

struct avr_t;

namespace simeck::avr {

/// A linked AVR program.
struct Firmware {
    struct Symbol {
        uint32_t address;
        size_t bytes;
    };

    /// Reads NAME.elf from the MCU's folder in the build.
    Firmware(std::string mcu_name, const std::string& name);

    [[nodiscard]] Symbol symbol(const std::string& name) const;

    std::string mcu;
    Bytes flash;
    std::map<std::string, Symbol> symbols;
};

/// A 16-bit argument: a number, or the address of bytes that are copied into the chip's RAM.
struct Argument {
    uint16_t number = 0;
    const Bytes* input = nullptr;
    Bytes* output = nullptr;
};

inline Argument in(const Bytes& bytes) {
    return {.input = &bytes};
}

inline Argument in_out(Bytes& bytes) {
    return {.input = &bytes, .output = &bytes};
}

inline Argument number(size_t value) {
    return {.number = static_cast<uint16_t>(value)};
}

struct Cost {
    uint64_t cycles;     ///< From the first instruction to the end of RET.
    size_t stack_bytes;  ///< The deepest point, with the return address.
};

/// A chip in simavr, just after power-on.
class Simulator {
public:
    explicit Simulator(const Firmware& firmware);

    /// Calls a function as avr-gcc would, with noise in all other registers, flags and RAM. Throws
    /// if it changes a call-saved register, r1, the stack pointer, the interrupt flag, or any RAM
    /// but its own stack and the `in_out` arguments.
    Cost call(const std::string& function, const std::vector<Argument>& arguments);

    /// Runs until `done`, which is asked after each instruction. Throws after 5 simulated seconds.
    void run_until(const std::function<bool()>& done);
    [[nodiscard]] bool is_halted() const;

    [[nodiscard]] const std::string& uart() const { return uart_; }
    /// Each conversion of ADC0 gives the next value of `source`, from 0 to 1023.
    void connect_adc(std::function<uint16_t()> source);

    void write_eeprom(Bytes bytes);
    [[nodiscard]] Bytes read_eeprom(size_t bytes) const;

private:
    [[nodiscard]] uint16_t stack_pointer() const;

    Firmware firmware_;
    std::unique_ptr<avr_t, void (*)(avr_t*)> chip_;
    std::mt19937 noise_{1};
    std::string uart_;
    std::function<uint16_t()> adc_;
};

}  // namespace simeck::avr
