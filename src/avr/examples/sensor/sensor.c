// Samples ADC0, and sends the readings over the UART, encrypted with Simeck64/128 in CTR mode.
//
// Each line is a counter, a space and the ciphertext of 16 little-endian readings, in hex. A line
// can be decrypted alone, and the lines of one boot join into one stream.
//
// The counter's high half is the boot's number, which the EEPROM keeps, so a reset never repeats a
// keystream. The key lies beside it, so erasing the chip cannot clear the number and keep the key.

#define BAUD 38400

#include <avr/eeprom.h>
#include <avr/io.h>
#include <avr/sleep.h>
#include <stdint.h>
#include <util/delay.h>
#include <util/setbaud.h>

#include "simeck.h"

#define EEPROM_KEY ((const uint8_t*)0)
#define EEPROM_NEXT_BOOT ((uint8_t*)16)

enum { key_bytes = 16, block_bytes = 8, readings_per_line = 16, sample_pause_ms = 10 };

typedef union {
    uint8_t bytes[block_bytes];
    struct {
        uint32_t block;
        uint32_t boot;
    };
} Counter;

static void start_uart(void) {
    UBRR0H = UBRRH_VALUE;
    UBRR0L = UBRRL_VALUE;
    UCSR0A = USE_2X << U2X0;
    UCSR0B = 1 << TXEN0;
}

static void send(char character) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = character;
}

static void send_hex(const void* data, uint8_t length) {
    static const char digits[] = "0123456789ABCDEF";
    for (const uint8_t* byte = data; length > 0; --length, ++byte) {
        send(digits[*byte >> 4]);
        send(digits[*byte & 15]);
    }
}

static _Noreturn void stop(const char* reason) {
    while (*reason != '\0') {
        send(*reason++);
    }
    for (;;) {
        sleep_mode();
    }
}

static uint16_t sample(void) {
    ADMUX = 1 << REFS0;                           // ADC0, against AVCC
    ADCSRA = 1 << ADEN | 1 << ADSC | 7 << ADPS0;  // the clock divided by 128
    loop_until_bit_is_clear(ADCSRA, ADSC);
    return ADC;
}

// Returns a number that no earlier boot has had, once the EEPROM is sure to give a higher one next.
static uint32_t claim_boot_number(void) {
    const uint32_t boot = eeprom_read_dword((const uint32_t*)EEPROM_NEXT_BOOT);
    if (boot == UINT32_MAX) {  // also what an erased EEPROM holds
        stop("error: no usable key; write a new one to the EEPROM\n");
    }
    // High byte first: a power cut in a carry then skips numbers, and cannot go back to used ones.
    const uint32_t next = boot + 1;
    for (uint8_t i = sizeof next; i-- > 0;) {
        const uint8_t byte = (uint8_t)(next >> (8 * i));
        eeprom_update_byte(EEPROM_NEXT_BOOT + i, byte);
        if (eeprom_read_byte(EEPROM_NEXT_BOOT + i) != byte) {
            stop("error: the EEPROM is worn out; replace the chip\n");
        }
    }
    return boot;
}

int main(void) {
    start_uart();
    uint8_t key[key_bytes];
    eeprom_read_block(key, EEPROM_KEY, sizeof key);

    Counter counter = {.block = 0};
    for (;;) {
        if (counter.block == 0) {  // at the start, and again after 2^32 blocks
            counter.boot = claim_boot_number();
        }
        uint16_t readings[readings_per_line];
        for (int i = 0; i < readings_per_line; ++i) {
            readings[i] = sample();
            _delay_ms(sample_pause_ms);
        }
        send_hex(counter.bytes, sizeof counter.bytes);
        send(' ');
        simeck64_ctr_otf_small(key, counter.bytes, readings, sizeof readings);
        send_hex(readings, sizeof readings);
        send('\n');
    }
}
