// Package process supervises the servers that tests and demos run: it starts, logs, freezes and
// ends them, and hands out loopback ports. No process outlives its parent, even a killed one.
//
// It may import only the standard library.
package process

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const (
	stopGrace    = 20 * time.Second
	readyTimeout = 3 * time.Minute
	reviveDelay  = time.Second
	pollInterval = 50 * time.Millisecond
)

// guardScript leads the process group of a program. Its input closes when this process ends, however
// that happens, and it then kills the group. Linux's parent-death signal would do neither for macOS
// nor for grandchildren.
//
// Given a mark, it first kills the processes that have inherited it, which finds those that have left
// the group. That needs Linux's /proc. A second round catches what they forked during the first.
const guardScript = `trap '' HUP INT TERM; read -r _
[ -z "$1" ] || for _ in 1 2; do
	for file in $(grep -lsF "$1" /proc/[0-9]*/environ); do
		file=${file#/proc/}
		kill -s KILL "${file%/environ}"
	done
done
kill -s KILL 0`

// Spec says what to run.
type Spec struct {
	// Path is the program. Its folder goes first in its PATH, so that it finds its siblings.
	Path string
	Args []string
	// Env holds NAME=value pairs to add to this process's environment.
	Env []string
	// Contained runs the program as a container would: Env is its whole environment, and its children
	// end with it even if they have started a session of their own.
	Contained bool
	// Dir is the working directory, by default this process's.
	Dir string
	// Log is the file that standard output and error are appended to.
	Log string
	// Ready returns nil once the program serves. With none, the program is ready at once.
	Ready func(context.Context) error
	// Revive starts the program again, as a kubelet would, if it has been ready and then gives up with
	// status 1. A Go program that panics has status 2, and stays down so that its test fails.
	Revive bool
}

// Process is a supervised program. It can be started again after it has ended.
type Process struct {
	spec Spec

	mu      sync.Mutex
	current *run
}

// run is one life of a Process.
type run struct {
	program, guard *exec.Cmd
	exited         chan struct{}
	err            error // set before exited closes
	// dismissed is set, under the Process's lock, once the run has been told to end.
	dismissed bool
}

// Start runs a program and waits until it is ready. The context bounds only that wait.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	p := &Process{spec: spec}
	if err := p.Restart(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// Restart stops the program if it runs, starts it with the same Spec, and waits until it is ready.
func (p *Process) Restart(ctx context.Context) error {
	_ = p.Stop() // How the last run ended says nothing about the next.
	r, err := launch(p.spec)
	if err != nil {
		return fmt.Errorf("starting %s: %w", p.Name(), err)
	}
	p.mu.Lock()
	p.current = r
	p.mu.Unlock()

	if err := r.awaitReady(ctx, p.spec.Ready); err != nil {
		p.Kill()
		return fmt.Errorf("%s did not become ready: %w\nthe end of %s:\n%s", p.Name(), err, p.spec.Log, p.Tail(20))
	}
	if p.spec.Revive {
		go p.revive(r)
	}
	return nil
}

func (p *Process) revive(r *run) {
	for r != nil {
		<-r.exited
		if r.program.ProcessState.ExitCode() != 1 {
			return
		}
		time.Sleep(reviveDelay)
		r = p.succeed(r)
	}
}

// succeed starts the run after one that ended by itself, or returns nil.
func (p *Process) succeed(ended *run) *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ended.dismissed {
		return nil
	}
	next, err := launch(p.spec)
	if err == nil {
		p.current = next
	}
	return next
}

// dismiss returns the latest run, if any, which will not be revived.
func (p *Process) dismiss() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil {
		p.current.dismissed = true
	}
	return p.current
}

// Stop asks the program to end, and kills it if it has not within 20 seconds. It returns an error
// unless the program exited with status 0. Stopping a program that has ended only reports how it did.
func (p *Process) Stop() error {
	r := p.dismiss()
	if r == nil {
		return nil
	}
	_ = r.program.Process.Signal(syscall.SIGTERM) // Fails only if it has ended.
	p.Thaw()
	select {
	case <-r.exited:
		return r.err
	case <-time.After(stopGrace):
		p.Kill()
		return fmt.Errorf("%s was still running %s after SIGTERM, and was killed", p.Name(), stopGrace)
	}
}

// Terminate sends SIGTERM to the program, not to its children, and does not wait.
func (p *Process) Terminate() {
	if r := p.dismiss(); r != nil {
		_ = r.program.Process.Signal(syscall.SIGTERM) // Fails only if it has ended.
	}
}

// Kill ends the program and its children with no warning, and waits until it has gone.
func (p *Process) Kill() {
	if r := p.dismiss(); r != nil {
		_ = r.program.Process.Kill() // Fails only if it has ended.
		<-r.exited
	}
}

// Freeze suspends the program and its children. Their connections stay open and go unanswered.
func (p *Process) Freeze() {
	if r := p.run(); r != nil {
		r.signalGroup(syscall.SIGSTOP)
		_ = r.guard.Process.Signal(syscall.SIGCONT) // The guard must stay on watch.
	}
}

// Thaw resumes a frozen program.
func (p *Process) Thaw() {
	if r := p.run(); r != nil {
		r.signalGroup(syscall.SIGCONT)
	}
}

// Name is the program's file name.
func (p *Process) Name() string { return filepath.Base(p.spec.Path) }

// PID is the process ID of the latest run.
func (p *Process) PID() int { return p.run().program.Process.Pid }

// Exited is closed when the latest run has ended.
func (p *Process) Exited() <-chan struct{} { return p.run().exited }

// ExitCode waits for the latest run to end. As in a shell, a signal gives 128 and its number.
func (p *Process) ExitCode() int {
	r := p.run()
	<-r.exited
	if status := r.program.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return r.program.ProcessState.ExitCode()
}

// Running reports whether the program runs, frozen or not.
func (p *Process) Running() bool { return p.run().alive() }

func (p *Process) run() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

func launch(spec Spec) (*run, error) {
	if err := os.MkdirAll(filepath.Dir(spec.Log), 0o750); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(spec.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	var mark string
	if spec.Contained {
		mark = "WEIR_CONTAINER=" + rand.Text()
	}
	guard, lifeline, err := startGuard(mark)
	if err != nil {
		return nil, err
	}
	endGroup := func() {
		if !spec.Contained {
			_ = syscall.Kill(-guard.Process.Pid, syscall.SIGKILL)
		}
		_ = lifeline.Close()
		_ = guard.Wait()
	}

	program := exec.CommandContext(context.Background(), spec.Path, spec.Args...)
	program.Dir = spec.Dir
	program.Env = append(os.Environ(), "PATH="+filepath.Dir(program.Path)+string(os.PathListSeparator)+os.Getenv("PATH"))
	if spec.Contained {
		program.Env = []string{mark}
	}
	program.Env = append(program.Env, spec.Env...)
	program.Stdout, program.Stderr = log, log
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := program.Start(); err != nil {
		endGroup()
		return nil, err
	}

	r := &run{program: program, guard: guard, exited: make(chan struct{})}
	go func() {
		r.err = program.Wait()
		endGroup()
		close(r.exited)
	}()
	return r, nil
}

func startGuard(mark string) (*exec.Cmd, io.Closer, error) {
	guard := exec.CommandContext(context.Background(), "/bin/sh", "-c", guardScript, "guard", mark)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	return guard, lifeline, guard.Start()
}

func (r *run) alive() bool {
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

func (r *run) signalGroup(signal syscall.Signal) {
	// Once the run has ended, the group's number may be someone else's.
	if r.alive() {
		_ = syscall.Kill(-r.guard.Process.Pid, signal)
	}
}

func (r *run) awaitReady(ctx context.Context, ready func(context.Context) error) error {
	if ready == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		attempt, done := context.WithTimeout(ctx, 10*time.Second)
		err := ready(attempt)
		done()
		if err == nil {
			return nil
		}
		select {
		case <-r.exited:
			return errors.New("it ended with " + r.program.ProcessState.String())
		case <-ctx.Done():
			return fmt.Errorf("%w (last check: %w)", ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}
