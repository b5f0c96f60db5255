// SPDX-License-Identifier: MIT
#include "verbs/real/record.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list records = { &records, &records };
static void *by_object;
static atomic_bool in_use;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
	pthread_mutex_unlock(&lock);
}

static void first_use(void)
{
	pthread_atfork(take_lock, release_lock, release_lock);
	in_use = true;
}

void records_watch_forks(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, first_use);
}

/* The keys are pointers to the first member. */
static int compare_objects(const void *left, const void *right)
{
	const void *const *a = left, *const *b = right;

	return ((uintptr_t)*a > (uintptr_t)*b) - ((uintptr_t)*a < (uintptr_t)*b);
}

static struct record *find_locked(const void *object)
{
	struct record **found = tfind(&object, &by_object, compare_objects);

	return found ? *found : NULL;
}

struct record *record_find(const void *object)
{
	struct record *record;

	if (!in_use)
		return NULL;
	take_lock();
	record = find_locked(object);
	release_lock();
	return record;
}

static struct record *create_locked(const void *object, const struct ibv_context *context)
{
	struct record *record = calloc(1, sizeof(*record)), **entry;

	if (!record)
		return NULL;
	record->object = object;
	record->context = context;
	entry = tsearch(record, &by_object, compare_objects);
	if (!entry) {
		free(record);
		return NULL;
	}
	*entry = record;
	list_append(&records, &record->link);
	return record;
}

static struct record *obtain(const void *object, const struct ibv_context *context, bool is_new)
{
	struct record *record;

	records_watch_forks();
	take_lock();
	record = is_new ? NULL : find_locked(object);
	if (!record)
		record = create_locked(object, context);
	release_lock();
	return record;
}

struct record *record_create(const void *object, const struct ibv_context *context)
{
	return obtain(object, context, true);
}

struct record *record_get(const void *object, const struct ibv_context *context)
{
	return obtain(object, context, false);
}

static void hide(struct record *record)
{
	if (find_locked(record->object) == record)
		tdelete(record, &by_object, compare_objects);
	list_remove(&record->link);
}

void record_free(struct record *record)
{
	take_lock();
	hide(record);
	release_lock();
	free(record);
}

int record_conclude(struct record *record, int error)
{
	if (record && !error)
		record_free(record);
	return error;
}

void records_withdraw(const struct ibv_context *context, struct list *taken)
{
	list_init(taken);
	if (!in_use)
		return;
	take_lock();
	list_for_each(struct record, record, &records, link) {
		if (record->context == context) {
			hide(record);
			list_append(taken, &record->link);
		}
	}
	release_lock();
}
