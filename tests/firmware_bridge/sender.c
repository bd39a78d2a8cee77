/* Sends nine frames whose samples test_firmware.py works out for itself: to stdout, or on an AVR as hex. */
#include "spectredge_frame.h"

#define CHANNELS 288

#ifdef __AVR__
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>

static void print(char letter)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = (uint8_t)letter;
}

static void output(void *context, const uint8_t *bytes, size_t size)
{
    static uint8_t column;
    (void)context;
    for (; size > 0; size--, bytes++) {
        print("0123456789ABCDEF"[*bytes >> 4]);
        print("0123456789ABCDEF"[*bytes & 15]);
        if (++column % 64 == 0 || *bytes == 0) {
            print('\n');
        }
    }
}
#else
#include <stdio.h>

static void output(void *context, const uint8_t *bytes, size_t size)
{
    (void)context;
    fwrite(bytes, 1, size, stdout);
}
#endif

static union {
    uint16_t u16[CHANNELS];
    uint32_t u32[CHANNELS];
    float f32[CHANNELS];
} samples;

int main(void)
{
    static const uint32_t STEPS[3] = {0, 1, 0x01010101UL};
    static spectredge_sender sender;
    uint16_t channel;
    uint8_t pattern;
#ifdef __AVR__
    UCSR0B = _BV(TXEN0);
#endif
    spectredge_init(&sender, output, NULL, 100000UL);
    for (pattern = 0; pattern < 3; pattern++) {
        for (channel = 0; channel < CHANNELS; channel++) samples.u16[channel] = (uint16_t)(STEPS[pattern] * channel);
        spectredge_send_u16(&sender, samples.u16, CHANNELS, 70000UL);
        for (channel = 0; channel < CHANNELS; channel++) samples.u32[channel] = STEPS[pattern] * channel;
        spectredge_send_u32(&sender, samples.u32, CHANNELS, 70000UL);
        for (channel = 0; channel < CHANNELS; channel++) samples.f32[channel] = (float)channel * -0.25f + pattern;
        spectredge_send_f32(&sender, samples.f32, CHANNELS, 70000UL);
        spectredge_send_u16(&sender, samples.u16, 0, 0);
    }
#ifdef __AVR__
    cli();
    sleep_mode(); /* which ends the simulation */
#endif
    return 0;
}
