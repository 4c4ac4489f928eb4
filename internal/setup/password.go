package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/prometheus/procfs"

	"evenping/internal/game"
)

// Config files can run each other without end.
const maxConfigs = 200

// findPassword sets the password and where it is from, or why there is none.
func (s *Server) findPassword(p procfs.Proc, line commandLine) {
	var found setting
	err := asOwner(p, func(o owner) (err error) {
		search := passwordSearch{console: s.Game.Console, folders: configFolders(s.Game.Console, line, o), read: o.read}
		found, err = search.run(line)
		return err
	})
	if err == nil {
		err = s.Game.Rcon.CheckPassword(found.value)
	}
	if err != nil {
		s.WhyNoPassword = err.Error()
		return
	}
	s.password = found.value
	s.PasswordFrom = found.from
}

// configFolders returns those in which the engine looks for a config file, in its order.
func configFolders(console game.Console, line commandLine, o owner) (folders []string) {
	roots := line.values("fs_homepath", "-userdir", "homedir")
	if len(roots) == 0 && o.home != "" {
		for _, name := range firstGiven(line.values("com_homepath"), console.Homes) {
			roots = append(roots, path.Join(o.home, name))
		}
	}
	roots = append(roots, firstGiven(line.values("fs_basepath", "-basedir", "basedir", "-datadir"), []string{"."})...)

	mods := line.values("fs_game", "game", "-game", "fs_basegame")
	for _, name := range slices.Concat(mods, firstGiven(line.values("com_basegame"), console.Folders)) {
		for _, root := range roots {
			if !path.IsAbs(root) {
				root = path.Join(o.workingDir, root)
			}
			folders = append(folders, path.Join(root, name, console.Subfolder))
		}
	}
	return folders
}

func firstGiven(given, usual []string) []string {
	if len(given) > 0 {
		return given
	}
	return usual
}

// setting is a password, and the place that sets it.
type setting struct{ value, from string }

// passwordSearch follows a server's commands from file to file.
type passwordSearch struct {
	console game.Console
	folders []string
	read    func(path string) (string, error)

	configsRead int
}

// run takes the last password of each kind of place. Engines differ in which kind wins, so those must agree.
func (s *passwordSearch) run(line commandLine) (setting, error) {
	var automatic []command
	for _, name := range s.console.Configs {
		automatic = append(automatic, command{"exec", name})
	}
	var execs, others []command
	for _, c := range line {
		if _, isExec := c.argument("exec"); isExec {
			execs = append(execs, c)
		} else {
			others = append(others, c)
		}
	}

	var found setting
	for _, commands := range [][]command{others, execs, automatic} {
		last, err := s.lastIn(commands, "the command line")
		if err != nil {
			return setting{}, err
		}
		if found.value != "" && last.value != "" && found.value != last.value {
			return setting{}, fmt.Errorf("%s and %s set different ones", found.from, last.from)
		}
		if last.value != "" {
			found = last
		}
	}
	if found.value == "" {
		return setting{}, errors.New("neither the command line nor a config file that was found sets one")
	}
	return found, nil
}

func (s *passwordSearch) lastIn(commands []command, from string) (last setting, err error) {
	for _, c := range commands {
		if value, ok := c.argument(s.console.Password); ok {
			last = setting{value: value, from: from}
		}
		if name, ok := c.argument("exec"); ok {
			inFile, err := s.lastInConfig(name)
			if err != nil {
				return setting{}, err
			}
			last = cmp.Or(inFile, last)
		}
	}
	return last, nil
}

// lastInConfig passes over a file that does not exist, as the engines do.
func (s *passwordSearch) lastInConfig(name string) (setting, error) {
	s.configsRead++
	if s.configsRead > maxConfigs {
		return setting{}, fmt.Errorf("the server runs more than %d config files", maxConfigs)
	}
	if path.Ext(name) == "" {
		name += ".cfg"
	}
	for _, folder := range s.folders {
		file := path.Join(folder, name)
		text, err := s.read(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return setting{}, err
		}
		return s.lastIn(parseConfig(text), file)
	}
	return setting{}, nil
}
