//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
)

// randomCluster is one pool and one namespace of the same name, so that several can
// share a control plane.
type randomCluster struct {
	*rand.Rand
	pool                      upgrader.Pool
	nodes, surge, unavailable int
	// objects are created first, and traps once the pods run.
	objects, traps []creation
	// replicas and crashing are by workload. A crashing one always has one broken pod.
	replicas map[string]int
	crashing map[string]bool
	// story says what was drawn.
	story []string
}

type creation struct {
	resource kube.Resource
	object   metav1.Object
}

const urgentClass = "urgent"

func draw[T any](c *randomCluster, from ...T) T { return from[c.IntN(len(from))] }

func (c *randomCluster) add(r kube.Resource, o metav1.Object) {
	c.objects = append(c.objects, creation{r, o})
}

func (c *randomCluster) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: c.pool.Name, Name: name}
}

func newRandomCluster(name string, seed uint64) *randomCluster {
	c := emptyCluster(seed)
	nodes := draw(c, 2, 3, 3, 3, 4, 5)
	zones := min(draw(c, 1, 3, 3), nodes)
	settings := draw(c, [2]int{1, 0}, [2]int{1, 0}, [2]int{1, 0}, [2]int{1, 0}, [2]int{2, 0}, [2]int{0, 1})
	c.addPool(name, nodes, zones, settings[0], settings[1])
	if c.IntN(5) == 0 {
		d := c.deployment("agent", 1, "500m")
		c.add(kube.DaemonSets, &appsv1.DaemonSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template}})
		c.story = append(c.story, "a DaemonSet")
	}
	for _, name := range []string{"cart", "feed", "mail"}[:1+c.IntN(3)] {
		c.addWorkload(name)
	}
	c.addTrap()
	c.limitDisks(draw(c, int32(1), 2, 8))
	return c
}

func emptyCluster(seed uint64) *randomCluster {
	return &randomCluster{Rand: rand.New(rand.NewPCG(seed, 1)), replicas: map[string]int{}, crashing: map[string]bool{}}
}

func (c *randomCluster) addPool(name string, nodes, zones, surge, unavailable int) {
	c.pool = upgrader.Pool{Name: name, Mode: "user", Version: "1.33.4", Image: "image", Zones: []string{"westeurope-1", "westeurope-2", "westeurope-3"}[:zones]}
	c.nodes, c.surge, c.unavailable = nodes, surge, unavailable
	c.story = []string{fmt.Sprintf("%d nodes in %d zones, surge %d, unavailable %d", nodes, zones, surge, unavailable)}
	c.add(kube.Namespaces, kube.Namespace(name))
	for i := range nodes {
		n := c.pool.Node(i)
		if i < nodes-1 {
			n.Labels["tier"] = "fast"
		}
		c.add(kube.Nodes, n)
	}
}

const diskDriver = "disk.csi.azure.com"

// limitDisks lets each node attach so many disks, surge nodes too. It comes before any pod.
func (c *randomCluster) limitDisks(slots int32) {
	for i := range c.nodes + 2 {
		name := c.pool.Node(i).Name
		c.objects = slices.Insert(c.objects, 0, creation{kube.CSINodes, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: storagev1.CSINodeSpec{
			Drivers: []storagev1.CSINodeDriver{{Name: diskDriver, NodeID: name, Allocatable: &storagev1.VolumeNodeResources{Count: &slots}}},
		}}})
	}
	c.story = append(c.story, fmt.Sprint(slots, " disks a node"))
}

func (c *randomCluster) deployment(name string, replicas int, cpu string) *appsv1.Deployment {
	d := kube.Deployment(c.pool.Name, name, int32(replicas))
	spec := &d.Spec.Template.Spec
	spec.TopologySpreadConstraints, spec.NodeSelector = nil, map[string]string{upgrader.LabelPool: c.pool.Name}
	spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse(cpu)
	return d
}

func (c *randomCluster) addWorkload(name string) {
	replicas, cpu := draw(c, 1, 2, 2, 3, 3, 3, 4, 6), draw(c, "250m", "250m", "250m", "500m", "1", "1800m")
	rule := draw(c, "", "", "", "", "", "", "", "anti-affinity", "anti-affinity", "zone spread", "zone spread", "host spread", "host port", "hand label", "affinity", "priority", "crashing")
	if rule == "anti-affinity" || rule == "host port" {
		replicas = min(replicas, c.nodes)
	}
	d := c.deployment(name, replicas, cpu)
	spec := &d.Spec.Template.Spec
	own := []corev1.PodAffinityTerm{{LabelSelector: d.Spec.Selector, TopologyKey: corev1.LabelHostname}}
	switch rule {
	case "anti-affinity":
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: own}}
	case "affinity":
		own[0].LabelSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "cart"}}
		spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: own}}
	case "zone spread", "host spread":
		key := map[string]string{"zone spread": corev1.LabelTopologyZone, "host spread": corev1.LabelHostname}[rule]
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: d.Spec.Selector}}
	case "host port":
		spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 8000 + int32(len(c.replicas))}}
	case "hand label":
		spec.NodeSelector["tier"] = "fast"
	case "priority":
		spec.PriorityClassName = urgentClass
	case "crashing":
		c.crashing[name] = true
	}

	kind := draw(c, "Deployment", "Deployment", "Deployment", "Deployment", "Deployment", "autoscaled", "StatefulSet", "zonal disks")
	switch c.replicas[name] = replicas; kind {
	case "StatefulSet", "zonal disks":
		c.addStatefulSet(d, kind == "zonal disks")
	case "autoscaled":
		c.add(kube.Autoscalers, &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: d.ObjectMeta, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: name},
			MinReplicas:    d.Spec.Replicas, MaxReplicas: int32(replicas + c.IntN(3)),
		}})
		fallthrough
	default:
		c.add(kube.Deployments, d)
	}

	budget := draw(c, "", "", "", "max 1", "max 1", "max 1", "max 1", "max 1", "max 1", "max 25%", "min 50%", "min 1", fmt.Sprint("min ", replicas-1), fmt.Sprint("min ", replicas),
		draw(c, "min 80%", "min 100%", "max 0"))
	if budget != "" {
		write := kube.MaxUnavailable
		if budget[:3] == "min" {
			write = kube.MinAvailable
		}
		c.add(kube.Budgets, write(c.pool.Name, name, budget[4:]))
	}
	c.story = append(c.story, fmt.Sprintf("%s: %s, %d × %s, rule %q, budget %q", name, kind, replicas, cpu, rule, budget))
}

func (c *randomCluster) addStatefulSet(d *appsv1.Deployment, disks bool) {
	set := &appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.StatefulSetSpec{
		Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template,
		PodManagementPolicy: draw(c, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement),
	}}
	size, once := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	for i := 0; disks && i < int(*d.Spec.Replicas); i++ {
		set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: "data"},
			Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: once, Resources: corev1.VolumeResourceRequirements{Requests: size}},
		}}
		claim := fmt.Sprintf("data-%s-%d", d.Name, i)
		c.add(kube.Volumes, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: c.pool.Name + "-" + claim}, Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: once, ClaimRef: &corev1.ObjectReference{Namespace: c.pool.Name, Name: claim},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: diskDriver, VolumeHandle: claim}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: "topology.disk.csi.azure.com/zone", Operator: corev1.NodeSelectorOpIn, Values: []string{draw(c, c.pool.Zones...)}},
			}}}}},
		}})
	}
	c.add(kube.StatefulSets, set)
}

// addTrap draws something that arrives after the pods, and so shows only in their replacements.
func (c *randomCluster) addTrap() {
	pods := 0
	for _, n := range c.replicas {
		pods += n
	}
	quota := func(name corev1.ResourceName, n int) creation {
		return creation{kube.Quotas, &corev1.ResourceQuota{ObjectMeta: c.meta("quota"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{name: *resource.NewQuantity(int64(n), resource.DecimalSI)}}}}
	}
	bare := c.deployment("scratch", 1, "250m").Spec.Template
	job := c.deployment("cart", 1, "100m").Spec.Template
	job.Spec.RestartPolicy = corev1.RestartPolicyNever
	second := kube.MinAvailable(c.pool.Name, "cart", "0")
	second.Name = "second"
	traps := []struct {
		name string
		creation
	}{
		{"a full quota", quota(corev1.ResourcePods, pods)},
		{"a lowered quota", quota(corev1.ResourcePods, pods-1)},
		{"a quota on limits", quota(corev1.ResourceLimitsCPU, 100)},
		{"a LimitRange", creation{kube.LimitRanges, &corev1.LimitRange{ObjectMeta: c.meta("limits"), Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
			{Type: corev1.LimitTypeContainer, Max: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m")}},
		}}}}},
		{"a second budget", creation{kube.Budgets, second}},
		{"a bare pod", creation{kube.Pods, &corev1.Pod{ObjectMeta: c.meta("scratch"), Spec: bare.Spec}}},
		{"a Job with cart's label", creation{kube.Jobs, &batchv1.Job{ObjectMeta: c.meta("nightly"), Spec: batchv1.JobSpec{Template: job}}}},
	}
	if i := c.IntN(4 * len(traps)); i < len(traps) {
		c.traps, c.story = append(c.traps, traps[i].creation), append(c.story, traps[i].name)
	}
}
