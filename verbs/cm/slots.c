// SPDX-License-Identifier: MIT
#include "verbs/cm/slots.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>

#define MAX_SLOTS (1U << 21)
#define SIZE (MAX_SLOTS * sizeof(uint64_t))

uint64_t slots_get(struct slots *slots, uint32_t number)
{
	return number < slots->end ? slots->words[number] : 0;
}

static bool map(struct slots *slots)
{
	void *words = mmap(NULL, SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	_Atomic uint64_t *none = NULL;

	if (words == MAP_FAILED)
		return false;
	madvise(words, SIZE, MADV_NOHUGEPAGE);
	if (!atomic_compare_exchange_strong(&slots->words, &none, words))
		munmap(words, SIZE);
	return true;
}

bool slots_set(struct slots *slots, uint32_t number, uint64_t word)
{
	uint32_t end = slots->end;

	if (!word && number >= end)
		return true;
	if (number >= MAX_SLOTS || (!slots->words && !map(slots)))
		return false;
	slots->words[number] = word;
	while (end <= number && !atomic_compare_exchange_weak(&slots->end, &end, number + 1))
		;
	return true;
}
