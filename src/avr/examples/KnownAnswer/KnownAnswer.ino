// Checks the library on your board against the designers' vector for Simeck64/128.
// To encrypt real data, start from ../sensor/sensor.c, which keeps its counter across resets.
#include <simeck.h>

const uint8_t key[16] = {0x00, 0x01, 0x02, 0x03, 0x08, 0x09, 0x0a, 0x0b,
                         0x10, 0x11, 0x12, 0x13, 0x18, 0x19, 0x1a, 0x1b};
const uint8_t expected[8] = {0xed, 0xb7, 0x7a, 0x5f, 0x02, 0x69, 0xce, 0x45};

void setup() {
    uint8_t block[8] = {0x75, 0x6e, 0x64, 0x20, 0x6c, 0x69, 0x6b, 0x65};
    simeck64_round_keys keys;
    simeck64_expand_key(&keys, key);
    simeck64_encrypt_small(&keys, block);

    Serial.begin(38400);
    Serial.println(memcmp(block, expected, sizeof block) == 0 ? "Simeck works" : "Simeck FAILED");
}

void loop() {}
