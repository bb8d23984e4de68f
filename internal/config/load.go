package config

// Load reads and merges every source of configuration.
func Load(opts Options) (*Config, error) {
	c := &Config{Settings: defaults(), Env: opts.Env}
	var err error
	if c.Dirs, err = findDirs(c.Getenv); err != nil {
		return nil, err
	}
	if c.Dir, c.Root, err = findWorkspace(opts.Dir); err != nil {
		return nil, err
	}
	c.Sandbox.Enabled = !opts.Flags.NoSandbox
	c.Sandbox.AllowedHosts = opts.Flags.AllowHosts
	for _, path := range opts.Flags.AllowWrite {
		c.Sandbox.WritablePaths = append(c.Sandbox.WritablePaths, c.Dirs.resolve(path, c.Dir))
	}
	for _, path := range opts.Flags.AllowRead {
		c.Sandbox.ReadablePaths = append(c.Sandbox.ReadablePaths, c.Dirs.resolve(path, c.Dir))
	}
	return c, nil
}
