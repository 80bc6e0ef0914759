package job

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func variables(settings ...string) environment {
	env := map[string]string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		env[name] = value
	}
	return func(name string) string { return env[name] }
}

const (
	slurmStep = "SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=4 SLURM_STEP_NUM_NODES=2 SLURM_STEP_NODELIST=n[07-08] SLURM_JOB_ID=12 SLURM_STEP_ID=3 "
	openMPI   = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=3 "
)

func TestDetect(t *testing.T) {
	for env, want := range map[string]*launch{
		"":                              nil,
		"SLURM_PROCID=0 SLURM_NTASKS=4": nil, // A batch script.
		"RANK=1 WORLD_SIZE=2":           nil,

		"RONDO_RANK=1 RONDO_SIZE=2 RONDO_ADDR=[::1]:9":         {name: "RONDO_RANK", rank: 1, size: 2, addr: "[::1]:9"},
		"JOB_COMPLETION_INDEX=1 RONDO_SIZE=2 RONDO_ADDR=a.b:9": {name: "Kubernetes", rank: 1, size: 2, addr: "a.b:9"},
		"PMI_PORT=h:1 PMI_ID=5":                                {name: "a PMI launcher", pmiAt: "h:1", pmiID: "5"},

		slurmStep: {name: "srun", rank: 2, size: 4, addr: "n07:21215"},
		slurmStep + "SLURM_STEP_RESV_PORTS=12001-12003": {name: "srun", rank: 2, size: 4, addr: "n07:12001"},
		slurmStep + "RONDO_ADDR=ib7:9":                  {name: "srun", rank: 2, size: 4, addr: "ib7:9"},
		slurmStep + "SLURM_STEP_NUM_NODES=1":            {name: "srun", rank: 2, size: 4, addr: "n07:21215", oneHost: true},
		slurmStep + "PMI_FD=9 PMI_RANK=1 PMI_SIZE=8":    {name: "a PMI launcher", rank: 1, size: 8, pmiAt: "9"},

		slurmStep + openMPI + "OMPI_COMM_WORLD_LOCAL_SIZE=3":                       {name: "Open MPI", rank: 1, size: 3, oneHost: true},
		slurmStep + "TORCHELASTIC_RUN_ID=x RANK=5 WORLD_SIZE=6 LOCAL_WORLD_SIZE=3": {name: "torchrun", rank: 5, size: 6},
	} {
		got, err := detect(variables(strings.Fields(env)...))
		require.NoError(t, err, env)
		if got != nil {
			got.id = ""
		}
		assert.Equal(t, want, got, env)
	}
}

func TestSpacesAndLineEndsAreIgnored(t *testing.T) {
	clean, err := detect(variables("RONDO_RANK=1", "RONDO_SIZE=2", "RONDO_ADDR=a:9", "RONDO_SECRET=s"))
	require.NoError(t, err)
	typed, err := detect(variables("RONDO_RANK= 1\r", "RONDO_SIZE=2\n", "RONDO_ADDR=a:9 ", "RONDO_SECRET=s\r\n"))
	require.NoError(t, err)
	assert.Equal(t, clean, typed)
}

func TestLauncherThatCannotBeJoinedIsAnError(t *testing.T) {
	for env, want := range map[string]string{
		"RONDO_RANK=0":                             `RONDO_SIZE is ""`,
		"RONDO_SIZE=2":                             "set RONDO_RANK",
		"RONDO_RANK=2 RONDO_SIZE=2":                `RONDO_RANK is "2", but must be a number from 0 to 1`,
		"RONDO_RANK=0 RONDO_SIZE=99999999999":      "from 1 to 1048576",
		"RONDO_RANK=0 RONDO_SIZE=2":                "set RONDO_ADDR",
		"RONDO_RANK=0 RONDO_SIZE=2 RONDO_ADDR=a":   "HOST:PORT",
		"RONDO_RANK=0 RONDO_SIZE=2 RONDO_ADDR=a:0": "HOST:PORT",
		"RONDO_RANK=0 RONDO_SIZE=2 RONDO_ADDR=a:9": "needs a secret",
		"JOB_COMPLETION_INDEX=0":                   "launched by Kubernetes: RONDO_SIZE",
		"PMIX_RANK=0":                              "PMIX_RANK is set",
		"PMI_RANK=0 PMI_SIZE=2":                    "PMI_RANK is set",
		"PMI_PORT=h:1":                             "PMI_ID",
		"PMI_FD=99999 PMI_RANK=0 PMI_SIZE=2":       "descriptor 99999 is not the launcher's socket",
		openMPI + "OMPI_COMM_WORLD_LOCAL_SIZE=2":   "launched by Open MPI: nothing says where rank 0 is",
		slurmStep + "SLURM_PROCID=0":               "launched by srun: meeting at n07:21215 needs a secret",
	} {
		l, err := detect(variables(strings.Fields(env)...))
		if err == nil {
			_, err = l.join(t.Context(), Options{})
		}
		assert.ErrorContains(t, err, want, env)
	}
}

func TestFirstHost(t *testing.T) {
	for list, want := range map[string]string{
		"a": "a", "a-1,b": "a-1", "n[10,20,25]": "n10", "r[1-2]n[007-9]-ib,x[1-2]": "r1n007-ib", "a,n[1-2]": "a",
	} {
		assert.Equal(t, want, firstHost(list), list)
	}
}

func TestSecretFile(t *testing.T) {
	read := func(text string, mode os.FileMode) (string, error) {
		path := filepath.Join(t.TempDir(), "secret")
		require.NoError(t, os.WriteFile(path, []byte(text), mode))
		require.NoError(t, os.Chmod(path, mode))
		secret, err := readSecret(variables("RONDO_SECRET_FILE=" + path))
		return string(secret), err
	}
	for _, text := range []string{"open sesame", "open sesame\n", "\ufeffopen sesame \r\n\r\n"} {
		secret, err := read(text, 0o640)
		require.NoError(t, err)
		assert.Equal(t, "open sesame", secret)
	}
	_, err := read("\n", 0o600)
	assert.ErrorContains(t, err, "is empty")
	_, err = read(strings.Repeat("x", maxSecretFile+1), 0o600)
	assert.ErrorContains(t, err, "longer than")
	_, err = readSecret(variables("RONDO_SECRET_FILE=" + filepath.Join(t.TempDir(), "absent")))
	assert.ErrorIs(t, err, os.ErrNotExist)
	if runtime.GOOS != "windows" {
		_, err = read("x", 0o644)
		assert.ErrorContains(t, err, "chmod 600")
	}
}

func TestAPlaceIsClaimedOnce(t *testing.T) {
	t.Setenv("RONDO_JOINED", "")
	t.Setenv("RONDO_RANK", "0")
	t.Setenv("RONDO_SIZE", "1")
	j, err := Join(t.Context(), Options{})
	require.NoError(t, err)
	_, err = Join(t.Context(), Options{})
	assert.ErrorContains(t, err, "already called Init")
	requireWorks(t, []*Job{j})

	t.Setenv("RONDO_JOINED", os.Getenv("RONDO_JOINED")+"0")
	_, err = Join(t.Context(), Options{})
	assert.ErrorContains(t, err, "inherited")

	t.Setenv("RONDO_JOB", rand.Text()) // A rank may launch a job of its own.
	_, err = Join(t.Context(), Options{})
	assert.NoError(t, err)
}

func TestKubernetesManifest(t *testing.T) {
	manifest, err := os.ReadFile("../../../docs/kubernetes.yaml")
	require.NoError(t, err)
	settings := []string{"JOB_COMPLETION_INDEX=3"}
	for _, match := range regexp.MustCompile(`- name: (RONDO_\w+).*\n\s*value(?:From)?: ?"?([^"\s]*)`).FindAllStringSubmatch(string(manifest), -1) {
		settings = append(settings, match[1]+"="+cmp.Or(match[2], "from the cluster"))
	}
	l, err := detect(variables(settings...))
	require.NoError(t, err)
	assert.Equal(t, &launch{
		name: "Kubernetes", rank: 3, size: 4, addr: "transpose-0.transpose:7400", id: `"from the cluster"`, secret: []byte("from the cluster"),
	}, l)
	assert.Regexp(t, `completions: 4\b.*\s+parallelism: 4\b`, string(manifest))
}
