package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/weir-autoscaler/weir/test/programs"
)

const (
	checkout = "../.."
	// The top-level domain "test" is reserved, and nothing here is ever pulled.
	repository      = "node.test/weir"
	currentVersion  = "20261225"
	releasedVersion = "released"
	releasedCommit  = "10e188b3bb85a74c63791f0b15f6c2ea2c17dfd3"
	platform        = "linux/" + runtime.GOARCH
)

// scratch holds what the tests build and share.
var scratch string

func TestMain(m *testing.M) {
	if os.Getenv(holdSandbox) != "" {
		holdSandboxUntilKilled()
	}
	err := checkMachine()
	if err == nil {
		scratch, err = os.MkdirTemp("", "weir-node-")
	}
	if err == nil {
		// With no file of Docker's, a push would look for Podman's credentials.
		err = os.WriteFile(filepath.Join(scratch, "config.json"), []byte("{}"), 0o600)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	ctrllog.SetLogger(logr.Discard())
	m.Run()
}

// build runs a command in a folder, away from the user's own settings for images and their registries' credentials.
func build(dir string, env []string, command ...string) (string, error) {
	run := exec.CommandContext(context.Background(), command[0], command[1:]...)
	run.Dir = dir
	run.Env = append(os.Environ(), "IMAGE=", "OUTPUT=", "STATIC=", "VERSION="+currentVersion, "PLATFORMS="+platform,
		"DOCKER_CONFIG="+scratch, "DOCKER_AUTH_CONFIG=", "REGISTRY_AUTH_FILE=")
	run.Env = append(run.Env, env...)
	return outputOf(run)
}

// pack makes an image of a folder, and returns its archive.
func pack(folder, name, entrypoint string) (string, error) {
	_, err := build(checkout, nil, "go", "run", "./hack/pack", "-name="+name, "-entrypoint="+entrypoint, "-output="+folder+".tar", platform+"="+folder)
	return folder + ".tar", err
}

var currentImage = sync.OnceValues(func() (string, error) {
	archive := filepath.Join(scratch, "current.tar")
	_, err := build(checkout, []string{"IMAGE=" + repository, "OUTPUT=" + archive}, "hack/image")
	return archive, err
})

func releasedChart() string { return filepath.Join(scratch, "source", "charts", "weir") }

var releasedImage = sync.OnceValues(func() (string, error) {
	source, files := filepath.Join(scratch, "source"), filepath.Join(scratch, "released")
	if _, err := build(checkout, nil, "git", "archive", "--prefix=source/", "--output="+source+".tar", releasedCommit); err != nil {
		return "", fmt.Errorf("this test needs git, and the released commit in the clone's history; in a shallow clone, run `git fetch --unshallow`: %w", err)
	}
	if _, err := build(scratch, nil, "tar", "-xf", source+".tar"); err != nil {
		return "", err
	}
	if _, err := build(source, []string{"VERSION=" + releasedVersion}, "hack/build", files, "./cmd/weir"); err != nil {
		return "", err
	}
	return pack(files, repository+":"+releasedVersion, "/weir")
})

var appImage = sync.OnceValues(func() (string, error) {
	files := filepath.Join(scratch, "app")
	if _, err := build(checkout, nil, "hack/build", files, "./test/node/app"); err != nil {
		return "", err
	}
	return pack(files, "node.test/app:1", "/app")
})

// pauseImage holds each pod's namespaces.
var pauseImage = sync.OnceValues(func() (string, error) {
	root, err := programs.NodeRoot(context.Background())
	if err != nil {
		return "", err
	}
	files := filepath.Join(scratch, "pause")
	busybox, err := os.ReadFile(filepath.Join(root, "usr", "bin", "busybox"))
	err = errors.Join(err, os.Mkdir(files, 0o700), os.WriteFile(filepath.Join(files, "busybox"), busybox, 0o700),
		os.WriteFile(filepath.Join(files, "pause"), []byte("#!/busybox sh\nexec /busybox sleep 1d\n"), 0o700))
	if err != nil {
		return "", err
	}
	return pack(files, "node.test/pause:1", "/pause")
})
