// SPDX-License-Identifier: MIT
#include "verbs/soft/link.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "emulator/shared/pid_namespace.h"
#include "emulator/shared/problem.h"
#include "emulator/shared/shortage.h"
#include "verbs/soft/soft.h"
#include "verbs/soft/tools.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int hca_socket = -1;
static struct attachment current;
static uint64_t cookie;
/* The call that follows a gate's request will meet the same trouble, and report it. */
static _Thread_local __attribute__((tls_model("initial-exec"))) bool quiet;

_Atomic uint32_t link_process = NO_HANDLE;
atomic_bool link_known_broken;

bool soft_has_fabric(void)
{
	const char *directory = getenv(ENDPOINT_FABRIC_VARIABLE);

	return directory && *directory;
}

static void before_fork(void)
{
	pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void)
{
	pthread_mutex_unlock(&lock);
}

/* Held open, the parent's socket would hide the parent's death, and mix up their replies. */
static void after_fork_in_child(void)
{
	int inherited = atomic_exchange(&hca_socket, -1);

	if (inherited >= 0)
		close(inherited);
	link_process = NO_HANDLE;
	pthread_mutex_unlock(&lock);
}

static void first_use(void)
{
	tools_detect();
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* A verb can return only a number, and these causes need words. */
static int complain(int error, const char *what, const char *cause)
{
	const char *directory = getenv(ENDPOINT_FABRIC_VARIABLE);
	struct problem problem;
	int cancel_state;

	problem_set(&problem, "cannot %s the fabric in %s: %s", what, directory ? directory : "",
		    cause ? cause : strerror(error));
	/* Posting and polling are no cancellation points. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (!quiet)
		fprintf(stderr, "verbsim: %s\n", problem.text);
	pthread_setcancelstate(cancel_state, NULL);
	return error;
}

static int blame(const char *who, int error)
{
	struct problem cause;

	problem_set(&cause, "%s %s", who, shortage_words(error));
	return complain(error, "use", cause.text);
}

static int blame_cm_limit(uint32_t code)
{
	struct problem cause;

	problem_set(&cause, "a fabric can have %d rdma_cm %s, and that many exist", MAX_CM_IDS,
		    code == RDMA_USER_CM_CMD_CREATE_ID ? "ids" : "multicast joins");
	return complain(ENOMEM, "use", cause.text);
}

int link_blame_process(int error)
{
	return is_shortage(error) ? blame("this process", error) : error;
}

void link_break(void)
{
	if (!atomic_exchange(&link_known_broken, true))
		complain(EIO, "use", "its HCA process has gone");
}

static int connect_locked(void)
{
	struct ucred hca = { 0 };
	socklen_t size = sizeof(hca);
	int fd;

	if (hca_socket >= 0)
		return 0;
	if (!soft_has_fabric())
		return ENODEV;
	fd = endpoint_connect(getenv(ENDPOINT_FABRIC_VARIABLE));
	if (fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
		return complain(EIO, "reach", "it is not running");
	if (fd < 0)
		return complain(errno, "reach", endpoint_strerror(errno));
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &hca, &size) || hca.uid != geteuid()) {
		close(fd);
		return complain(EACCES, "use",
				"it belongs to another user; " ENDPOINT_OWNER_ADVICE);
	}
	hca_socket = fd;
	return 0;
}

static int call_locked(struct request *request, struct reply *reply, struct fd_bundle *fds)
{
	int error;

	reply->error = 0;
	tools_define(request, sizeof(*request));
	error = message_call(hca_socket, request, sizeof(*request), reply, fds);
	if (error == EPROTO)
		return complain(error, "use", "it runs another version of verbsim");
	if (error == EIO && !reply->error)
		link_break();
	if (error == EDQUOT && request->op == OP_CM_COMMAND)
		return blame_cm_limit(request->cm.code);
	/* On a context, the HCA gives its own explanation. */
	if (!is_shortage(reply->error) || request->op >= OP_CLOSE_DEVICE)
		return error;
	/* It may have turned the connection itself away, so the next attempt makes another. */
	if (link_process == NO_HANDLE)
		close(atomic_exchange(&hca_socket, -1));
	return blame("its HCA process", error);
}

static int map_keys(int fd)
{
	void *keys;

	/* A forked child has inherited the mapping. */
	if (current.keys)
		return 0;
	keys = mmap(NULL, KEY_TABLE_SIZE, PROT_READ, MAP_SHARED | MAP_NORESERVE, fd, 0);
	if (keys == MAP_FAILED)
		return errno;
	madvise(keys, KEY_TABLE_SIZE, MADV_DONTDUMP);
	current.keys = keys;
	return 0;
}

static int introduce(const struct fd_bundle *ours)
{
	struct request request = { .op = OP_ATTACH };
	struct fd_bundle fds = *ours;
	struct reply reply;
	int error;

	if (getentropy(&cookie, sizeof(cookie)))
		return errno;
	request.attach.memory.cookie = cookie;
	request.attach.memory.cookie_address = (uintptr_t)&cookie;
	request.attach.memory.pid = getpid();
	request.attach.pid_namespace = own_pid_namespace();
	snprintf(request.attach.name, sizeof(request.attach.name), "%s",
		 program_invocation_short_name);
	error = call_locked(&request, &reply, &fds);
	if (error)
		return error;

	error = fds.count == 2 ? map_keys(fds.fd[1]) : EMFILE;
	if (error) {
		/* The HCA thinks that it worked, so the next attempt needs a new connection. */
		close(atomic_exchange(&hca_socket, -1));
		link_blame_process(error);
	} else {
		current.process = reply.id;
		current.doorbell = fd_bundle_take(&fds, 0);
		link_process = reply.id;
	}
	fd_bundle_close(&fds);
	return error;
}

/* From another PID namespace, the HCA could not open it. valgrind would warn of the call. */
static void add_pidfd(struct fd_bundle *fds)
{
	const int fd = tools.valgrind ? -1 : (int)syscall(SYS_pidfd_open, getpid(), 0);

	if (fd >= 0)
		fds->fd[fds->count++] = fd;
}

static int attach_locked(void)
{
	struct fd_bundle ours = { .count = 2, .fd = { -1, -1 } };
	int error = connect_locked();

	if (error || link_process != NO_HANDLE)
		return error;
	ours.fd[0] = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
	if (ours.fd[0] < 0 && errno == EACCES)
		return complain(
			EACCES, "join",
			"this process is not dumpable (it is setuid, or used PR_SET_DUMPABLE), so the HCA cannot reach its memory");
	if (ours.fd[0] >= 0)
		ours.fd[1] = open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (ours.fd[1] >= 0)
		add_pidfd(&ours);
	error = ours.fd[1] < 0 ? complain(errno, "open /proc/self for", NULL) : introduce(&ours);
	fd_bundle_close(&ours);
	return error;
}

/* A thread cancelled between a request and its reply would leave the link out of step. */
static int enter(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int cancel_state;

	pthread_once(&once, first_use);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock);
	return cancel_state;
}

static void leave(int cancel_state)
{
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
}

int link_attach(struct attachment *attachment)
{
	int cancel_state = enter();
	int error = attach_locked();

	*attachment = current;
	leave(cancel_state);
	return error;
}

int link_call(struct request *request, struct reply *reply, struct fd_bundle *fds)
{
	int cancel_state = enter();
	int error;

	quiet = request->op == OP_JUDGE_CALL;
	error = request->op < OP_ATTACH ? connect_locked() : attach_locked();
	if (!error)
		error = call_locked(request, reply, fds);
	else if (fds)
		fds->count = 0;
	quiet = false;
	leave(cancel_state);
	return error;
}

bool link_is_idle(void)
{
	return !pthread_mutex_trylock(&lock) && !pthread_mutex_unlock(&lock);
}

void link_tell(struct request *request)
{
	int cancel_state = enter();

	request->version = PROTOCOL_VERSION;
	tools_define(request, sizeof(*request));
	if (link_process != NO_HANDLE)
		endpoint_send(hca_socket, request, sizeof(*request), NULL);
	leave(cancel_state);
}

static bool has_hung_up(void)
{
	struct pollfd hangup = { .fd = load_relaxed(&hca_socket), .events = POLLRDHUP };
	struct timespec no_wait = { 0 };

	/* Raw, since ibv_poll_cq() is no cancellation point. */
	return syscall(SYS_ppoll, &hangup, 1UL, &no_wait, NULL, 0UL) > 0;
}

bool link_is_broken(void)
{
	static atomic_long last_look;
	struct timespec tick;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
	if (tick.tv_nsec != load_relaxed(&last_look)) {
		store_relaxed(&last_look, tick.tv_nsec);
		if (has_hung_up())
			link_break();
	}
	return load_relaxed(&link_known_broken);
}
