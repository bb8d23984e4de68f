// Sends Node's fetch through the sandbox's proxy in releases that ignore NODE_USE_ENV_PROXY.
'use strict';

if (globalThis.fetch && process.env.HTTPS_PROXY && !process.allowedNodeEnvironmentFlags.has('--use-env-proxy')) {
  const proxy = new URL(process.env.HTTPS_PROXY);
  const headers = proxy.username ? { 'proxy-authorization': `Basic ${btoa(`${proxy.username}:${proxy.password}`)}` } : {};
  const direct = ['localhost', '127.0.0.1', '[::1]', '::1'];

  const connect = ({ hostname, protocol, port }, done) => {
    const net = require('node:net');
    const secure = protocol === 'https:';
    const host = hostname.replace(/^\[|\]$/g, '');
    const settle = (socket, event) => {
      socket.once('error', done).once(event, () => done(null, socket.off('error', done)));
    };
    const finish = (socket) => {
      if (!secure) return done(null, socket);
      settle(require('node:tls').connect({ socket, host, servername: net.isIP(host) ? undefined : host }), 'secureConnect');
    };
    port ||= secure ? 443 : 80;
    if (direct.includes(hostname)) {
      const socket = net.connect({ host, port }, () => finish(socket.off('error', done))).once('error', done);
      return;
    }
    const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
    require('node:http')
      .request({ host: proxy.hostname, port: proxy.port, method: 'CONNECT', path, headers })
      .once('error', done)
      .once('connect', (response, socket) => {
        if (response.statusCode === 200) return finish(socket);
        socket.destroy();
        done(new Error(`the sandbox's proxy answered ${response.statusCode} for ${path}`));
      })
      .end();
  };

  // Node's HTTP client takes tens of milliseconds to load, so nothing is done before the first fetch.
  const fetch = globalThis.fetch;
  let dispatcher;
  globalThis.fetch = (resource, options) => {
    new Headers(); // loads the client, whose Agent class Node does not export
    const current = globalThis[Symbol.for('undici.globalDispatcher.1')];
    if (options?.dispatcher || current?.constructor.name !== 'Agent') return fetch(resource, options);
    dispatcher ??= new current.constructor({ connect });
    return fetch(resource, { ...options, dispatcher });
  };
}
