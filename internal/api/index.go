package api

// Symbol is a definition in a file. Lines count from 1.
type Symbol struct {
	Name       string
	Kind       int // a SymbolKind of the Language Server Protocol
	File       string
	Start, End int
}

// IndexStatus is the state of the code index, as Kilo reports it.
type IndexStatus struct {
	State     string `json:"state" enum:"Disabled,In Progress,Complete,Standby"`
	Message   string `json:"message"`
	Processed int    `json:"processedFiles"`
	Total     int    `json:"totalFiles" desc:"0 until the index is complete"`
	Percent   int    `json:"percent"`
}
