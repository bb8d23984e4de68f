package confine

func foreignOwner(string) (uid int, foreign bool) { return 0, false }
