package plugin

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/weir-autoscaler/weir/internal/decode"
	"github.com/weir-autoscaler/weir/internal/plugin/manifest"
	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientscheme.AddToScheme(s), apiregistrationv1.AddToScheme(s), v1alpha1.AddToScheme(s)))
	return s
}()

// session is what all commands share: the terminal, and the way to the cluster.
type session struct {
	genericiooptions.IOStreams
	config        *genericclioptions.ConfigFlags
	weirNamespace string
	allNamespaces bool
}

// connection is a cluster, and the namespace to work in, which is empty for all.
type connection struct {
	client.Client
	config    *rest.Config
	namespace string
}

func (s *session) addAllNamespacesFlag(command *cobra.Command) {
	command.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "Work in all namespaces")
}

// connect makes no request. names are the objects that the command was given.
func (s *session) connect(names ...string) (connection, error) {
	if s.allNamespaces && len(names) > 0 {
		return connection{}, errors.New("a name belongs to one namespace: use -n with it, and not -A")
	}
	config, err := s.config.ToRESTConfig()
	if err != nil {
		return connection{}, err
	}
	config.QPS, config.UserAgent = -1, "kubectl-weir"
	config.Wrap(decode.Transport(func(string) {})) // Each command says it in its own way.
	c := connection{config: config}
	if !s.allNamespaces {
		if c.namespace, _, err = s.config.ToRawKubeConfigLoader().Namespace(); err != nil {
			return connection{}, err
		}
	}
	c.Client, err = client.New(config, client.Options{Scheme: scheme, FieldOwner: "kubectl-weir"})
	return c, err
}

// where names the connection's namespaces for a message.
func (c connection) where() string {
	if c.namespace == "" {
		return "any namespace"
	}
	return fmt.Sprintf("namespace %q", c.namespace)
}

// readObjects reads a file, or standard input for "-".
func (s *session) readObjects(path string) ([]manifest.Object, error) {
	if path == "-" {
		return manifest.Read("standard input", s.In)
	}
	file, err := os.Open(path) //nolint:gosec // the user names the file
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return manifest.Read(path, file)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
