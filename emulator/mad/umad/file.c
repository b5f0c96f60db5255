// SPDX-License-Identifier: MIT
#include "emulator/mad/umad/file.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "emulator/mad/transfer/endpoint.h"

/* Other programs' requests, of which Linux keeps 200,000, leave room for the file's responses. */
#define ROOM_FOR_REQUESTS ((size_t)MAX_RMPP_MESSAGE)
#define INBOX_ROOM (2 * ROOM_FOR_REQUESTS)

struct unread {
	struct list link;
	size_t length;
	struct ib_user_mad_hdr header;
	uint8_t message[];
};

static int copy(const struct umad_call_context *call, size_t offset, void *bytes, size_t length,
		enum copy_direction direction)
{
	struct copy_list list;
	struct copy copy = { .list = &list, .heeds_protection = true };

	copy_add(&copy, bytes, call->request->address + offset, length);
	return !length || copy_run(&copy, &call->caller->memory, direction) == COPY_DONE ? 0 :
											   EFAULT;
}

int umad_copy_in(const struct umad_call_context *call, size_t offset, void *bytes, size_t length)
{
	return copy(call, offset, bytes, length, COPY_FROM_REMOTE);
}

int umad_copy_out(const struct umad_call_context *call, size_t offset, const void *bytes,
		  size_t length)
{
	const int error = copy(call, offset, (void *)bytes, length, COPY_TO_REMOTE);

	if (!error)
		call->reply->written = offset + length;
	return error;
}

/* If the socket is full, it is readable already. */
void umad_send_token(const struct umad_file *file)
{
	send(file->fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void umad_enqueue(struct umad_file *file, const struct ib_user_mad_hdr *header,
		  const uint8_t *message, size_t length)
{
	const bool is_awaited = header->status || mad_is_response(message);
	struct unread *unread;

	if (file->inbox_bytes >= (is_awaited ? INBOX_ROOM : ROOM_FOR_REQUESTS))
		return;
	unread = malloc(sizeof(*unread) + length);
	if (!unread)
		return;
	unread->length = length;
	unread->header = *header;
	memcpy(unread->message, message, length);
	if (list_is_empty(&file->inbox))
		umad_send_token(file);
	list_append(&file->inbox, &unread->link);
	file->inbox_bytes += sizeof(*unread) + length;
	file->inbox_count++;
}

static void discard(struct umad_file *file, struct unread *unread)
{
	file->inbox_bytes -= sizeof(*unread) + unread->length;
	file->inbox_count--;
	list_remove(&unread->link);
	free(unread);
}

/* A buffer that holds only the first segment gets that, with the length of the whole. */
int umad_read(struct umad_file *file, const struct umad_call_context *call)
{
	struct unread *unread = list_first(&file->inbox, struct unread, link);
	const size_t header_size = umad_header_size(file);
	size_t room, length;

	if (call->request->count < header_size)
		return EINVAL;
	if (!file->port)
		return EIO;
	if (!unread)
		return EAGAIN;
	room = call->request->count - header_size;
	length = room < unread->length ? MIN(unread->length, MAD_SIZE) : unread->length;
	if (room < length)
		return EINVAL;
	if (umad_copy_out(call, 0, &unread->header, header_size) ||
	    umad_copy_out(call, header_size, unread->message, length))
		return EFAULT;
	if (length < unread->length)
		return ENOSPC;
	discard(file, unread);
	call->reply->token_is_stale = list_is_empty(&file->inbox);
	return 0;
}

void umad_empty_inbox(struct umad_file *file)
{
	list_for_each(struct unread, unread, &file->inbox, link)
		discard(file, unread);
}
