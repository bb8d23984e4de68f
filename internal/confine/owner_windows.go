package confine

func shutsOutRoot(string) (uid int, shut bool) { return 0, false }
