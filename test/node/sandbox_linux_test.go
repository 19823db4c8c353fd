package node

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-autoscaler/weir/test/fixture"
)

// holdSandbox is the variable that makes this program the victim of TestAKillLeavesNothingOfTheNode.
const holdSandbox = "WEIR_NODE_HOLD"

func holdSandboxUntilKilled() {
	ctx := context.Background()
	binds, err := installNode(ctx)
	if err != nil {
		log.Fatal(err)
	}
	s, err := startSandbox(binds)
	if err != nil {
		log.Fatal(err)
	}
	// As containerd does: a mount, and a daemon in a session of its own.
	if _, err := s.run(ctx, nil, "sh", "-c", "mount -t tmpfs left-by-the-node /run && (busybox setsid busybox sleep 1d >/dev/null 2>&1 &)"); err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.proc("ns/pid"))
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

func TestAKillLeavesNothingOfTheNode(t *testing.T) {
	victim := exec.CommandContext(t.Context(), "/proc/self/exe")
	victim.Env, victim.Stderr = append(os.Environ(), holdSandbox+"=1"), os.Stderr
	defer must(victim.StdinPipe())(t).Close()
	output := must(victim.StdoutPipe())(t)
	check(t, victim.Start())
	// While it is open, no other namespace can take this one's number.
	namespace := must(os.Open(strings.TrimSpace(must(bufio.NewReader(output).ReadString('\n'))(t))))(t)
	defer namespace.Close()
	identity := must(namespace.Stat())(t)
	running := func() (count int) {
		for _, process := range must(filepath.Glob("/proc/[0-9]*"))(t) {
			// One that has ended has no mounts, even before it is reaped.
			if info, err := os.Stat(process + "/ns/pid"); err == nil && os.SameFile(info, identity) {
				if mounts, _ := os.ReadFile(process + "/mounts"); strings.Contains(string(mounts), "left-by-the-node") {
					count++
				}
			}
		}
		return count
	}
	check(t, fixture.Equal(running(), 2))
	if strings.Contains(string(must(os.ReadFile("/proc/self/mounts"))(t)), "left-by-the-node") {
		t.Error("the machine sees the node's mount")
	}

	check(t, victim.Process.Kill())
	_ = victim.Wait() // It was killed.
	eventually(t, "the node's processes have gone", func() error { return fixture.Equal(running(), 0) })
}

func TestTheNodeIsUnprivilegedAndHasNoLinkOut(t *testing.T) {
	s := must(startSandbox(must(installNode(t.Context()))(t)))(t)
	defer s.stop()
	check(t, s.connect(t.Context()))
	inside := func(command ...string) string { return must(s.run(t.Context(), nil, command...))(t) }

	check(t, fixture.Equal(inside("busybox", "id", "-u"), "0\n"))
	check(t, fixture.Contains(string(must(os.ReadFile(s.proc("status")))(t)), fmt.Sprintf("\nUid:\t%[1]d\t%[1]d\t%[1]d\t%[1]d\nGid:\t%[1]d\t", rootOutside)))
	check(t, fixture.Contains(inside("busybox", "grep", " /usr ", "/proc/mounts"), " ro,"))
	check(t, fixture.Equal(strings.Count(inside("ip", "-oneline", "link", "show", "up"), "\n"), 1))
	check(t, fixture.Equal(inside("ip", "route", "show", "default"), ""))

	outside := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	defer outside.Close()
	if _, err := s.dial(t.Context(), "tcp", outside.Addr().String()); !strings.Contains(fmt.Sprint(err), "refused") {
		t.Errorf("dialling the machine's loopback from the node: %v", err)
	}
}
