package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/weir-autoscaler/weir/test/programs"
)

// Kubectl runs the real kubectl as the administrator, from the repository's root, and returns its
// standard output. An error holds its standard error.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	return c.KubectlWithInput(ctx, "", args...)
}

// KubectlWithInput is Kubectl with text on standard input, for `apply -f -` and the like.
func (c *Cluster) KubectlWithInput(ctx context.Context, input string, args ...string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, c.kubectl, args...)
	command.Dir = root
	command.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+c.path("kubectl-cache"), "KUBERC=off")
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := command.Run(); err != nil {
		return stdout.String(), fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}

// KubectlPath is where the kubectl that matches this cluster is.
func (c *Cluster) KubectlPath() string { return c.kubectl }

func (c *Cluster) findKubectl(ctx context.Context) (err error) {
	c.kubectl, err = programs.PathFor(ctx, "kubectl", c.options.Kubernetes)
	return err
}

// InstallCRDs applies Weir's CustomResourceDefinitions and waits until they are served.
func (c *Cluster) InstallCRDs(ctx context.Context) error {
	root, err := Root()
	if err != nil {
		return err
	}
	files, _ := filepath.Glob(filepath.Join(root, "manifests", "crd", "*.weir.dev_*.yaml")) // The pattern is well formed.
	if _, err := c.Kubectl(ctx, "apply", "--filename="+strings.Join(files, ",")); err != nil {
		return err
	}
	return c.AwaitCRDs(ctx)
}

// AwaitCRDs waits until every CustomResourceDefinition is served.
func (c *Cluster) AwaitCRDs(ctx context.Context) error {
	// `kubectl wait` fails at once on a definition that has no conditions yet.
	return await(ctx, "the CustomResourceDefinitions are established", func(ctx context.Context) error {
		_, err := c.Kubectl(ctx, "wait", "--for=condition=Established", "crd", "--all")
		return err
	})
}

// Root is the repository's top folder.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("no go.mod in or above the working directory: run this inside Weir's repository")
}
