// Makes the channels of an unmodified pusher-js 7 or 8 get the events that they missed while disconnected.
//
//     belfryResume(pusher);                 // or a Laravel Echo instance
//     channel.bind("belfry:gap", refetch);  // events may be missing after all
//
// Load it with a script tag, `import` or `require`. It defines the global `belfryResume`, which `require` also returns.
(function () {
  "use strict";

  /**
   * How far a channel has been read. It has one from its first acknowledgement until the app unsubscribes.
   * @typedef {object} Position
   * @property {string} [socketID] The connection that was acknowledged last.
   * @property {{token: string, offset: number}} [resume] Absent if the server gave no token.
   */

  const HOOKED = Symbol.for("belfry.resume");

  /**
   * Calling it again changes nothing.
   * @template {PusherJS.Pusher | PusherJS.Echo} Client
   * @param {Client} client
   * @returns {Client}
   */
  function belfryResume(client) {
    const pusher = /** @type {PusherJS.Echo} */ (client)?.connector?.pusher ?? /** @type {PusherJS.Pusher} */ (client);
    if (typeof pusher?.send_event !== "function") {
      throw new TypeError("belfryResume takes a pusher-js instance, or an Echo instance that uses one.");
    }
    if (claim(pusher)) attach(pusher);
    return client;
  }

  /** @param {PusherJS.Pusher} pusher */
  function attach(pusher) {
    /** @type {Map<string, Position>} */
    const positions = new Map();
    const { connection: manager, send_event: send, unsubscribe } = pusher;

    pusher.send_event = (event, data, channel) => {
      if (event !== "pusher:subscribe") return send.call(pusher, event, data, channel);
      watchConnection();
      const resume = positions.get(data.channel)?.resume ?? {};
      return send.call(pusher, event, { ...data, resume }, channel);
    };

    pusher.unsubscribe = (name) => {
      positions.delete(name);
      unsubscribe.call(pusher, name);
    };

    // A channel that subscribed earlier has no token, and leaving to get one would lose events. So its next
    // reconnect reports a gap, and it resumes from then on.
    const isInterrupted = manager.socket_id !== undefined && manager.state !== "connected";
    for (const channel of [...pusher.allChannels(), pusher.user?.serverToUserChannel]) {
      if (channel && (channel.subscribed || isInterrupted)) {
        positions.set(channel.name, { socketID: manager.socket_id });
      }
    }
    watchConnection();

    /** @param {string} name */
    function findChannel(name) {
      const own = pusher.user?.serverToUserChannel;
      return own?.name === name ? own : pusher.channel(name);
    }

    // pusher-js drops `resume` and `offset` as it decodes a message, so they are read from its transport. A global
    // listener runs before the app's handlers, which may throw, unsubscribe or disconnect.
    function watchConnection() {
      const connection = manager.connection;
      if (!connection || !claim(connection)) return;
      connection.transport.bind_global((kind, frame) => {
        // What still arrives on an abandoned connection never reaches the app.
        if (kind === "message" && manager.connection === connection) receive(parse(frame.data), connection.id);
      });
    }

    /**
     * @param {PusherJS.Message | null} message
     * @param {string} socketID
     */
    function receive(message, socketID) {
      const channel = message?.channel && findChannel(message.channel);
      if (!channel) return;
      const position = positions.get(channel.name);
      if (position?.socketID === socketID) {
        // This includes the bare acknowledgement of a repeated subscription, which must not cost the token.
        if (position.resume && message.offset !== undefined) position.resume.offset = message.offset;
      } else if (message.event === "pusher_internal:subscription_succeeded") {
        const answer = message.resume;
        positions.set(channel.name, { socketID, resume: answer && { token: answer.token, offset: answer.offset } });
        if (position && !answer?.recovered) reportGap(channel);
        if (channel.name.startsWith("private-encrypted-") && claim(channel)) watchDecryption(channel);
      }
    }

    /**
     * When an event does not decrypt, pusher-js authorizes again for a new key, and drops the event if that fails too.
     * @param {PusherJS.Channel} channel
     */
    function watchDecryption(channel) {
      const authorize = channel.authorize;
      channel.authorize = (socketID, retry) => {
        if (!channel.subscribed) return authorize.call(channel, socketID, retry);
        return authorize.call(channel, socketID, (error, authorization) => {
          let isDelivered = false;
          const noteDelivery = () => (isDelivered = true);
          channel.bind_global(noteDelivery);
          retry(error, authorization);
          channel.unbind_global(noteDelivery);
          if (!isDelivered) reportGap(channel);
        });
      };
    }

    /**
     * It waits until pusher-js has handled the message, so that the app finds the channel subscribed.
     * @param {PusherJS.Channel} channel
     */
    function reportGap(channel) {
      Promise.resolve().then(() => {
        if (!positions.has(channel.name)) return;
        channel.emit("belfry:gap", { channel: channel.name });
        pusher.global_emitter.emit("belfry:gap", { channel: channel.name });
      });
    }
  }

  /**
   * True only the first time for each object, even across copies of this script.
   * @param {object} target
   */
  function claim(target) {
    return !(HOOKED in target) && Reflect.defineProperty(target, HOOKED, { value: true });
  }

  /** @param {string} text */
  function parse(text) {
    try {
      return JSON.parse(text);
    } catch {
      return null; // pusher-js reports it.
    }
  }

  Object.assign(globalThis, { belfryResume });
  if (typeof module === "object" && module?.exports) module.exports = belfryResume;
})();
