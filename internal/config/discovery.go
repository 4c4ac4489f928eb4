package config

// defaultDockerSocket is where Docker's engine listens.
const defaultDockerSocket = "/run/docker.sock"

// Discovery says where the agent finds servers beside those of the file.
type Discovery struct {
	// DockerSocket is empty if no container engine is asked.
	DockerSocket string
	// Feed lets another program list containers over the control socket.
	Feed bool
}

// On reports whether there is any such source.
func (d Discovery) On() bool { return d != Discovery{} }

func (d *Discovery) read(t *table, dir string) {
	if t.has("docker") {
		d.DockerSocket = defaultDockerSocket
	}
	d.readDocker(t.table("docker"), dir)
	d.Feed = t.has("feed")
	t.table("feed").finish()
	t.finish()
}

func (d *Discovery) readDocker(t *table, dir string) {
	set(t, "socket", &d.DockerSocket, pathFrom(dir))
	t.finish()
}
