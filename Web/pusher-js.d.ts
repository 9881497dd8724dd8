/** The parts of pusher-js 7 and 8, many of them internal, that Belfry's scripts rely on. */
declare namespace PusherJS {
  type Listener = (event: string, data: any) => void;

  interface Dispatcher {
    /** These listeners run before those that are bound by name. */
    bind_global(listener: Listener): void;
    unbind_global(listener: Listener): void;
    emit(event: string, data: unknown): void;
  }

  interface Channel extends Dispatcher {
    name: string;
    subscribed: boolean;
    authorize(socketID: string, callback: (error: Error | null, authorization: unknown) => void): void;
  }

  interface ConnectionManager {
    state: string;
    /** It outlives its connection. */
    socket_id?: string;
    connection: { id: string; transport: Dispatcher } | null;
  }

  interface Pusher {
    connection: ConnectionManager;
    global_emitter: Dispatcher;
    /** Since 7.1. Its channel is made anew at each sign-in, and is not among `allChannels`. */
    user?: { serverToUserChannel: Channel | null };
    channel(name: string): Channel | undefined;
    allChannels(): Channel[];
    unsubscribe(name: string): void;
    send_event(event: string, data: any, channel?: string): boolean;
  }

  interface Echo {
    connector: { pusher?: Pusher };
  }

  /** A message as Belfry sends it. */
  interface Message {
    event: string;
    channel?: string;
    offset?: number;
    resume?: { token: string; offset: number; recovered: boolean };
  }
}
