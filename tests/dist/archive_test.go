//go:build dist

package dist

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"debug/macho"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestArchives(t *testing.T) {
	for _, system := range []string{"linux", "darwin"} {
		for _, processor := range []string{"amd64", "arm64"} {
			t.Run(system+"-"+processor, func(t *testing.T) {
				binary := unpack(t, system, processor)
				if system == "linux" {
					checkELF(t, binary, map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[processor])
				} else {
					checkMachO(t, binary, map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64}[processor])
				}
				checkPapers(t, binary)
			})
		}
	}
}

func checkELF(t *testing.T, binary string, want elf.Machine) {
	file := must(elf.Open(binary))
	defer file.Close()
	if file.Machine != want {
		t.Errorf("the binary is for %v", file.Machine)
	}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP || segment.Type == elf.PT_DYNAMIC {
			t.Errorf("the binary has a %v segment, so it is not static", segment.Type)
		}
	}
}

// checkMachO allows the system's own libraries, since macOS takes calls only through those.
func checkMachO(t *testing.T, binary string, want macho.Cpu) {
	file := must(macho.Open(binary))
	defer file.Close()
	if file.Cpu != want || file.Type != macho.TypeExec {
		t.Errorf("the binary is a %v for %v", file.Type, file.Cpu)
	}
	for _, library := range must(file.ImportedLibraries()) {
		if !strings.HasPrefix(library, "/usr/lib/") && !strings.HasPrefix(library, "/System/Library/") {
			t.Errorf("the binary needs %s", library)
		}
	}
}

func checkPapers(t *testing.T, binary string) {
	folder := filepath.Dir(binary)
	name := filepath.Base(folder) + ".tar.gz"
	if line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(archives, name))), name); !strings.Contains(read(archives, "SHA256SUMS"), line) {
		t.Errorf("SHA256SUMS lacks %s", line)
	}
	for _, paper := range []string{"LICENSE", "README.md"} {
		if read(folder, paper) != run(t, checkout, "git", "show", "HEAD:"+paper) {
			t.Errorf("%s is not that of the commit", paper)
		}
	}
	notices := read(folder, "NOTICES")
	for _, module := range must(buildinfo.ReadFile(binary)).Deps {
		if !strings.Contains(notices, module.Path+" "+module.Version+":") {
			t.Errorf("NOTICES lacks %s", module.Path)
		}
	}
}

func TestVersionNamesTheCommit(t *testing.T) {
	binary := unpack(t, runtime.GOOS, runtime.GOARCH)
	version := strings.Fields(run(t, t.TempDir(), binary, "version"))[1]
	commit := run(t, checkout, "git", "rev-parse", "HEAD")[:12]
	if tags := run(t, checkout, "git", "tag", "--points-at", "HEAD"); !strings.HasSuffix(version, commit) && !strings.Contains(tags, version+"\n") {
		t.Errorf("the version is %s, which is neither commit %s nor a tag of it", version, commit)
	}
	if !strings.Contains(binary, "/reprise-"+version+"-") {
		t.Errorf("the version is %s, but the binary is %s", version, binary)
	}
}

func TestAnotherCloneGivesTheSameArchive(t *testing.T) {
	clone := t.TempDir()
	run(t, clone, "git", "clone", "--quiet", "file://"+checkout, ".")
	run(t, clone, "env", "TZ=Asia/Tokyo", "GOAMD64=v2", "GOFLAGS=-tags=purego", "make", "dist", "PLATFORMS=linux/amd64")
	if got, want := read(clone, "dist", "SHA256SUMS"), read(archives, "SHA256SUMS"); !strings.Contains(want, got) {
		t.Errorf("got\n%swant one of\n%s", got, want)
	}
}
