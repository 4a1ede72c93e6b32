//go:build dist

package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise/reprise/tests/servers"
)

// TestCommandsInAMachine deploys the binary under systemd and then Kubernetes, in an emulated machine with no network.
func TestCommandsInAMachine(t *testing.T) {
	machine := strings.TrimSpace(output(t, exec.CommandContext(t.Context(), root+"/scripts/services", "machine")))
	folder, disk := t.TempDir(), filepath.Join(t.TempDir(), "disk")
	must(t, os.CopyFS(folder, os.DirFS("testdata/machine")))
	must(t, os.WriteFile(filepath.Join(folder, "commands"), []byte(strings.Join(commandsIn(t, aMachine), "\n")+"\n"), 0o600))
	output(t, exec.CommandContext(t.Context(), "cp", "-R", "testdata/shop", root+"/deploy", servers.Binary(t), folder))
	output(t, exec.CommandContext(t.Context(), "mkfs.ext4", "-q", "-d", folder, disk, "512M"))

	const boot = `root=/dev/vda rw quiet console=ttyS0 panic=-1 systemd.wants=multi-user.target systemd.mask=serial-getty@ttyS0.service ` +
		`systemd.run_success_action=poweroff-immediate systemd.run_failure_action=poweroff-immediate ` +
		`systemd.run="/bin/sh -c 'mount /dev/vdb /mnt && cd /mnt && bash run.sh >/dev/ttyS0 2>&1'"`
	// The pod asks for two cores and 3 GiB.
	said := output(t, exec.CommandContext(t.Context(), "qemu-system-x86_64", "-cpu", "max", "-smp", "2", "-m", "5G",
		"-nic", "none", "-nographic", "-no-reboot", "-snapshot", "-kernel", machine+"/kernel", "-initrd", machine+"/initrd", "-append", boot,
		"-drive", "if=virtio,format=raw,file="+machine+"/disk", "-drive", "if=virtio,format=raw,file="+disk))
	if t.Log(said); !strings.Contains(said, "every command has run") {
		t.Error("the machine stopped early")
	}
}
