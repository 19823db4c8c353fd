package node

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	// initName is the name under which this program is started again as the sandbox's first process.
	initName  = "weir-node-init"
	initReady = "ready\n"
	// programFolder holds the programs that are not Debian's, and the links that installing those would have made.
	programFolder = "/opt/bin"
)

//go:embed etc
var settings embed.FS

func init() {
	// The main thread cannot end, so it must never be the one that enters the sandbox's network.
	runtime.LockOSThread()
	if os.Args[0] != initName {
		return
	}
	if err := makeRoot(os.Args[1:]); err != nil {
		fmt.Printf("%q\n", err)
		os.Exit(1)
	}
	// Children that nobody waits for are then reaped by the kernel.
	signal.Ignore(unix.SIGCHLD)
	fmt.Print(initReady)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// makeRoot builds the node's file system in memory and moves into it. Each target is the place for one inherited mount, in order.
func makeRoot(targets []string) error {
	unix.Umask(0o022)
	// Any folder will do, since the machine does not see what is mounted here.
	const root = "/tmp"
	if err := errors.Join(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), unix.Mount("node", root, "tmpfs", 0, "mode=755")); err != nil {
		return err
	}
	if err := os.Chdir(root); err != nil {
		return err
	}
	var failures []error
	try := func(what string, err error) {
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", what, err))
		}
	}
	for _, folder := range []string{"proc", "sys", "dev/shm", "run", "tmp", "root", "var/lib", "var/log", "." + programFolder} {
		try(folder, os.MkdirAll(folder, 0o755))
	}
	try("etc", os.CopyFS(".", settings))
	for link, target := range links() {
		try(link, os.Symlink(target, "."+link))
	}
	for i, target := range targets {
		try(target, attach(3+i, "."+target))
	}
	try("proc", unix.Mount("proc", "proc", "proc", 0, ""))
	// The kubelet reads the machine's processors and cgroups here. It has no right to change them.
	try("sys", unix.Mount("/sys", "sys", "", unix.MS_BIND|unix.MS_REC, ""))
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		device := filepath.Join("dev", name)
		try(device, errors.Join(os.WriteFile(device, nil, 0o600), unix.Mount("/"+device, device, "", unix.MS_BIND, "")))
	}
	try("hostname", unix.Sethostname([]byte(nodeName)))
	// This stacks the machine's root on the new one, from where it is taken off.
	try("pivot_root", errors.Join(unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/")))
	// The kubelet wants its volumes' mounts to reach the containers.
	try("sharing mounts", unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""))
	return errors.Join(failures...)
}

func links() map[string]string {
	all := map[string]string{"/var/run": "/run", programFolder + "/sh": "/usr/bin/busybox"}
	for _, name := range []string{"/bin", "/sbin", "/lib", "/lib64"} {
		all[name] = "usr" + name
	}
	for _, name := range []string{"iptables", "iptables-save", "iptables-restore"} {
		all[programFolder+"/"+name] = "/usr/sbin/xtables-nft-multi"
	}
	return all
}

func attach(mount int, target string) error {
	var source unix.Stat_t
	err := unix.Fstat(mount, &source)
	if err == nil && source.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = os.Mkdir(target, 0o755)
	} else if err == nil {
		err = os.WriteFile(target, nil, 0o600)
	}
	return errors.Join(err, unix.MoveMount(mount, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH), unix.Close(mount))
}
