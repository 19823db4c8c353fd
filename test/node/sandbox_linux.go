package node

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// rootOutside is the node's root as the machine sees it. It is above the ranges that useradd and systemd hand out.
	rootOutside = 1_900_000_000
	// assignedUser is an ID such as OpenShift gives a namespace's pods.
	assignedUser = 1_000_680_000
	ordinaryIDs  = 65536
)

// sandbox is the node's namespaces. They last as long as their first process, which ends when its input closes.
type sandbox struct {
	init     *exec.Cmd
	lifeline io.Closer
}

// bind shows a file or folder of the machine in the sandbox, read-only.
type bind struct{ outside, inside string }

func checkMachine() error {
	if os.Geteuid() != 0 {
		return errors.New("the node needs root, to map a range of user IDs: run `make test-node` as root, with Go on PATH")
	}
	if _, err := exec.LookPath("/usr/bin/nsenter"); err != nil {
		return fmt.Errorf("the node needs nsenter, from the package util-linux: %w", err)
	}
	return nil
}

func startSandbox(binds []bind) (*sandbox, error) {
	ids := []syscall.SysProcIDMap{
		{ContainerID: 0, HostID: rootOutside, Size: ordinaryIDs},
		{ContainerID: assignedUser, HostID: rootOutside + ordinaryIDs, Size: 1},
	}
	first := &exec.Cmd{Path: "/proc/self/exe", Args: []string{initName}, Dir: "/", Env: []string{}, SysProcAttr: &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true, Credential: &syscall.Credential{},
	}}
	// The node's root may not enter the cache's folder, so it is handed each mount ready made.
	for _, b := range binds {
		mount, err := detachedMount(b.outside)
		if err != nil {
			return nil, fmt.Errorf("the node needs Linux 5.12 or later and the right to mount, which a container has only if it is privileged: %s: %w", b.outside, err)
		}
		defer mount.Close()
		first.Args, first.ExtraFiles = append(first.Args, b.inside), append(first.ExtraFiles, mount)
	}
	lifeline, noInput := first.StdinPipe()
	output, noOutput := first.StdoutPipe()
	first.Stderr = first.Stdout
	if err := errors.Join(noInput, noOutput); err != nil {
		return nil, err
	}
	if err := first.Start(); err != nil {
		return nil, fmt.Errorf("the node needs user, mount, PID and network namespaces; see the sysctl user.max_user_namespaces: %w", err)
	}
	s := &sandbox{first, lifeline}
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != initReady {
		s.stop()
		return nil, fmt.Errorf("the node needs to mount tmpfs and proc in a user namespace, which a security profile may forbid: %s", line)
	}
	return s, nil
}

func detachedMount(path string) (*os.File, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return nil, err
	}
	mount := os.NewFile(uintptr(fd), path)
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}); err != nil {
		return nil, errors.Join(err, mount.Close())
	}
	return mount, nil
}

// stop returns once every process in the sandbox has gone.
func (s *sandbox) stop() {
	_ = s.lifeline.Close()
	_ = s.init.Wait() // Its status says nothing about the tests.
}

// proc gives a path under the first process's folder in /proc.
func (s *sandbox) proc(path string) string {
	return fmt.Sprintf("/proc/%d/%s", s.init.Process.Pid, path)
}

// enter gives the arguments with which env runs a command in the sandbox, with none of the machine's environment.
func (s *sandbox) enter(command ...string) []string {
	return append([]string{"-i", "HOME=/root", "PATH=" + programFolder + ":/usr/sbin:/usr/bin",
		"nsenter", "--target=" + strconv.Itoa(s.init.Process.Pid), "--all", "--root", "--wd"}, command...)
}

// run runs a command in the sandbox to its end. The input may be nil.
func (s *sandbox) run(ctx context.Context, input io.Reader, command ...string) (string, error) {
	inside := exec.CommandContext(ctx, "env", s.enter(command...)...)
	inside.Stdin = input
	return outputOf(inside)
}

func (s *sandbox) write(ctx context.Context, path, content string) error {
	_, err := s.run(ctx, strings.NewReader(content), "busybox", "dd", "of="+path)
	return err
}

// dial connects to an IP address in the sandbox's network.
func (s *sandbox) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	namespace, err := os.Open(s.proc("ns/net"))
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread is never unlocked, so it ends with this goroutine and serves no other.
		runtime.LockOSThread()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = new(net.Dialer).DialContext(ctx, network, address)
		}
	}()
	<-done
	return conn, err
}

// outputOf runs a command and returns its standard output. An error holds its standard error.
func outputOf(command *exec.Cmd) (string, error) {
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", command, err, output, &complaints)
	}
	return string(output), err
}
