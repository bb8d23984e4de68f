// Package ahead launches the supervisor of `kilogo sandbox exec`, which has nothing else to do
// meanwhile, before the packages that come after sandbox are initialized and the settings are read.
package ahead
