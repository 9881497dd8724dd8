// A stand-in for pusher-js, with the behaviour that belfry-resume.js depends on: the same objects under the same names,
// listeners called in the same order, and unknown fields dropped in decoding.
"use strict";

class Dispatcher {
  constructor() {
    this.named = [];
    this.global = [];
  }

  bind(event, listener) {
    this.named.push({ event, listener });
  }

  bind_global(listener) {
    this.global.push(listener);
  }

  unbind_global(listener) {
    this.global = this.global.filter((each) => each !== listener);
  }

  emit(event, data) {
    for (const listener of this.global) listener(event, data);
    for (const binding of this.named) if (binding.event === event) binding.listener(data);
  }
}

class Channel extends Dispatcher {
  constructor(name, pusher) {
    super();
    Object.assign(this, { name, pusher, subscribed: false, pending: false, cancelled: false });
  }

  authorize(socketID, callback) {
    if (!/^(private|presence)-/.test(this.name)) return callback(null, { auth: "" });
    this.pusher.options.authorizer(this).authorize(socketID, callback);
  }

  subscribe() {
    this.cancelled = false;
    if (this.subscribed || this.pending || this.pusher.connection.state !== "connected") return;
    this.pending = true;
    this.authorize(this.pusher.connection.socket_id, (error, answer) => {
      if (error) {
        this.pending = false;
        return this.emit("pusher:subscription_error", { type: "AuthError" });
      }
      const { auth, channel_data } = answer;
      this.pusher.send_event("pusher:subscribe", { auth, channel_data, channel: this.name });
    });
  }

  handleEvent({ event, data }) {
    if (event === "pusher_internal:subscription_succeeded") {
      Object.assign(this, { subscribed: true, pending: false });
      if (this.cancelled) this.pusher.unsubscribe(this.name);
      else this.emit("pusher:subscription_succeeded", data);
    } else if (!event.startsWith("pusher_internal:")) {
      this.emit(event, data);
    }
  }
}

class EncryptedChannel extends Channel {
  authorize(socketID, callback) {
    super.authorize(socketID, (error, answer) => {
      if (!error) this.key = Buffer.from(answer.shared_secret, "base64");
      callback(error, answer);
    });
  }

  handleEvent({ event, data }) {
    if (event.startsWith("pusher")) return super.handleEvent({ event, data });
    const deliver = () => {
      const [box, nonce] = [data.ciphertext, data.nonce].map((text) => Buffer.from(text, "base64"));
      const bytes = this.pusher.options.nacl.secretbox.open(box, nonce, this.key);
      if (bytes) this.emit(event, JSON.parse(bytes));
      return bytes;
    };
    if (!deliver()) this.authorize(this.pusher.connection.socket_id, (error) => error || deliver());
  }
}

class ConnectionManager extends Dispatcher {
  constructor(WebSocket) {
    super();
    Object.assign(this, { WebSocket, state: "initialized", connection: null });
  }

  connect() {
    this.enter("connecting");
    const socket = new this.WebSocket();
    const transport = new Dispatcher();
    socket.onmessage = (frame) => transport.emit("message", frame);
    socket.onclose = () => this.connection?.socket === socket && this.connect();
    transport.bind("message", (frame) => {
      const message = decode(frame.data);
      if (message?.event === "pusher:connection_established") {
        this.socket_id = message.data.socket_id;
        this.connection = { id: this.socket_id, transport, socket };
        this.enter("connected");
      } else if (message && this.connection?.socket === socket) {
        this.emit("message", message);
      }
    });
  }

  enter(state) {
    if (state !== "connected") this.connection = null;
    this.state = state;
    this.emit(state);
  }
}

function decode(text) {
  try {
    const { event, channel, data } = JSON.parse(text);
    return { event, channel, data: JSON.parse(data) };
  } catch {
    return null;
  }
}

class User extends Dispatcher {
  constructor(pusher) {
    super();
    Object.assign(this, { pusher, isWanted: false, serverToUserChannel: null });
    pusher.connection.bind("connected", () => this.signin());
    pusher.connection.bind("message", (message) => {
      if (message.event === "pusher:signin_success") this.subscribe(JSON.parse(message.data.user_data).id);
      else if (this.serverToUserChannel?.name === message.channel) this.serverToUserChannel?.handleEvent(message);
    });
  }

  signin() {
    if (!this.isWanted || this.pusher.connection.state !== "connected") return;
    const send = (_, answer) => this.pusher.send_event("pusher:signin", answer);
    this.pusher.options.userAuthentication.customHandler({}, send);
  }

  subscribe(id) {
    this.serverToUserChannel = new Channel(`#server-to-user-${id}`, this.pusher);
    this.serverToUserChannel.bind_global((event, data) => event.startsWith("pusher") || this.emit(event, data));
    this.serverToUserChannel.subscribe();
  }
}

module.exports = class Pusher {
  constructor(WebSocket, options) {
    this.options = options;
    this.channels = new Map();
    this.global_emitter = new Dispatcher();
    this.connection = new ConnectionManager(WebSocket);
    this.connection.bind("connected", () => this.allChannels().forEach((channel) => channel.subscribe()));
    this.connection.bind("message", (message) => this.channel(message.channel)?.handleEvent(message));
    this.user = new User(this);
    for (const state of ["connecting", "disconnected"]) {
      this.connection.bind(state, () => {
        for (const channel of this.allChannels()) Object.assign(channel, { subscribed: false, pending: false });
        this.user.serverToUserChannel = null;
      });
    }
    this.connect();
  }

  connect() {
    this.connection.connect();
  }

  disconnect() {
    this.connection.enter("disconnected");
  }

  bind(event, listener) {
    this.global_emitter.bind(event, listener);
  }

  channel(name) {
    return this.channels.get(name);
  }

  allChannels() {
    return [...this.channels.values()];
  }

  signin() {
    this.user.isWanted = true;
    this.user.signin();
  }

  subscribe(name) {
    const Kind = name.startsWith("private-encrypted-") ? EncryptedChannel : Channel;
    if (!this.channel(name)) this.channels.set(name, new Kind(name, this));
    this.channel(name).subscribe();
    return this.channel(name);
  }

  unsubscribe(name) {
    const channel = this.channel(name);
    if (channel?.pending) channel.cancelled = true;
    else this.channels.delete(name);
    if (channel?.subscribed) this.send_event("pusher:unsubscribe", { channel: name });
  }

  send_event(event, data, channel) {
    this.connection.connection?.socket.send(JSON.stringify({ event, data, channel }));
    return this.connection.connection !== null;
  }
};
