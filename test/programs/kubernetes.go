package programs

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
)

// The ends of the range of Kubernetes versions that Weir is tested on. The newest is the last that conda-forge has.
const (
	OldestKubernetes = "1.30.3"
	NewestKubernetes = "1.34.3"
)

var fullVersion = regexp.MustCompile(`^1\.\d+\.\d+$`)

// KubernetesRelease gives the release to run for a version: a pinned one for "1.30", and any for "1.31.2".
// An empty version means $WEIR_KUBERNETES, or else the newest.
func KubernetesRelease(version string) (string, error) {
	version = strings.TrimPrefix(cmp.Or(version, os.Getenv("WEIR_KUBERNETES"), NewestKubernetes), "v")
	if fullVersion.MatchString(version) {
		return version, nil
	}
	var minors []string
	for _, release := range []string{OldestKubernetes, "1.33.4", NewestKubernetes} {
		if minorOf(release) == version {
			return release, nil
		}
		minors = append(minors, minorOf(release))
	}
	return "", fmt.Errorf("no release of Kubernetes %q is pinned: set WEIR_KUBERNETES to one of %s, or to a full version such as %s",
		version, strings.Join(minors, ", "), OldestKubernetes)
}

func minorOf(release string) string { return release[:strings.LastIndex(release, ".")] }

// kubernetesPrograms gives the table's rows for a release. Any patch of its minor version on PATH is fit.
func kubernetesPrograms(release string) []program {
	minor := regexp.QuoteMeta("v" + minorOf(release) + ".")
	rows := []program{{
		name: "kubectl", versionArgs: []string{"version", "--client"}, fit: regexp.MustCompile("Client Version: " + minor),
		conda:    []string{"kubernetes-client=" + release},
		download: func(p platform) *download { return kubernetesDownload("kubectl", release, p) },
	}}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		rows = append(rows, program{
			name: name, versionArgs: []string{"--version"}, fit: regexp.MustCompile("Kubernetes " + minor),
			conda: []string{"kubernetes-server=" + release},
			download: func(p platform) *download {
				if p.os != "linux" {
					return nil
				}
				return kubernetesDownload(name, release, p)
			},
			wayRound: fmt.Sprintf("work in a Linux container or virtual machine, or run `make WHAT=cmd/%s` in the source of Kubernetes v%s and put _output/bin on PATH",
				name, release),
		})
	}
	return rows
}

func kubernetesDownload(name, release string, p platform) *download {
	url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/%s/%s/%s", release, p.os, p.arch, name)
	return &download{url: url, checksums: url + ".sha256"}
}
