// Runs first in each page, frame and worker of the user's own browser. The protocol can hold back
// only HTTP requests, so the other ways to a host are closed here. The page may then tamper with any
// prototype: what is checked is therefore the very string that is used, by no method call.
(filesOrigin => {
	if (!globalThis.WebSocket) return;
	for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebSocketStream", "SharedWorker"]) delete globalThis[name];
	// A worker would be given this one afterwards.
	Object.defineProperty(globalThis, "WebTransport", { value: undefined, writable: false, configurable: false });
	// It would outlive the tab, in the user's profile.
	if (globalThis.ServiceWorkerContainer) {
		ServiceWorkerContainer.prototype.register = () => Promise.reject(new DOMException("kilogo registers no service worker in your own browser", "SecurityError"));
	}

	// The page's own host has passed the host list.
	const own = origin.startsWith("http") && origin !== filesOrigin ? "ws" + origin.slice("http".length) + "/" : "";
	const construct = Reflect.construct;
	const Checked = new Proxy(WebSocket, {
		__proto__: null,
		construct(Real, given, made) {
			const address = `${new URL(given[0], location.href).href.replace(/^http/, "ws")}`;
			let same = own !== "" && address.length >= own.length;
			for (let i = 0; same && i < own.length; i++) same = address[i] === own[i];
			if (!same) throw new DOMException("in your own browser, kilogo allows WebSockets only to the page's host, not " + address, "SecurityError");
			return construct(Real, [address, given.length > 1 ? given[1] : []], made);
		},
	});
	globalThis.WebSocket = Checked.prototype.constructor = Checked;
})
