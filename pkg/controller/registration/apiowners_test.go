package registration

import (
	"slices"
	"strings"
	"testing"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

func TestWeirServesOnlyWhatIsFreeAndChosen(t *testing.T) {
	const external, custom, oldCustom = "v1beta1.external.metrics.k8s.io", "v1beta2.custom.metrics.k8s.io", "v1beta1.custom.metrics.k8s.io"
	for name, c := range map[string]struct {
		choice        API
		weirs, others []string
		route         API
		served        []API
	}{
		"an empty cluster":             {Auto, nil, nil, External, []API{External}},
		"external is taken":            {Auto, nil, []string{external}, Custom, []API{Custom}},
		"custom is taken":              {Auto, nil, []string{custom}, External, []API{External}},
		"both are taken":               {Auto, nil, []string{external, custom}, External, nil},
		"another version of custom":    {Auto, nil, []string{external, oldCustom}, External, nil},
		"that version comes later":     {Auto, []string{custom}, []string{external, oldCustom}, External, nil},
		"external has come free":       {Auto, []string{custom}, nil, External, []API{External, Custom}},
		"custom is chosen":             {Custom, []string{external}, nil, Custom, []API{Custom}},
		"external is chosen":           {External, []string{custom}, nil, External, []API{External}},
		"external is chosen but taken": {External, nil, []string{external}, External, nil},
	} {
		owners := APIOwners{choice: c.choice, namespace: "weir-system"}
		for namespace, names := range map[string][]string{"weir-system": c.weirs, "another-weir": c.others} {
			for _, name := range names {
				_, group, _ := strings.Cut(name, ".")
				owners.services = append(owners.services, apiregistrationv1.APIService{
					ObjectMeta: metav1.ObjectMeta{Name: name},
					Spec:       apiregistrationv1.APIServiceSpec{Group: group, Service: &apiregistrationv1.ServiceReference{Namespace: namespace, Name: v1alpha1.AdapterName}},
				})
			}
		}
		served := slices.DeleteFunc(slices.Clone(apis), func(api API) bool { return owners.Obstacle(api) != "" })
		if owners.Route() != c.route || !slices.Equal(served, c.served) {
			t.Errorf("%s: HPAs use %s and Weir serves %v, want %s and %v", name, owners.Route(), served, c.route, c.served)
		}
	}
}
