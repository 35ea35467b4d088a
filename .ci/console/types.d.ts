// The types that the console's JSDoc comments use. `generated/api.d.ts` is made from the gateway's OpenAPI document.

type Paths = import("./generated/api.js").paths;
type Schemas = import("./generated/api.js").components["schemas"];

/** The document marks a field that has a default as optional, but the gateway always sends it. */
type Sent<T> = T extends object ? { [Key in keyof T]-?: Sent<T[Key]> } : T;

/** The API's answers by the names of their Python classes, as in `Api["JobDetail"]`. */
type Api = Sent<Schemas>;

type Method = "get" | "post";
type Route = keyof Paths extends `/api/v1/${infer Name}` ? Name : never;
type Operation<M extends Method, R extends Route> = Paths[`/api/v1/${R}`][M];
type Json<T> = { content: { "application/json": T } };
type Answer<M extends Method, R extends Route> = Operation<M, R> extends { responses: { 200: Json<infer T> } } ? Sent<T> : never;
type Params<M extends Method, R extends Route> = Operation<M, R> extends { parameters: { query?: infer Query } }
  ? { [Key in keyof NonNullable<Query>]?: NonNullable<Query>[Key] | string | null }
  : never;

type Command = Operation<"post", "commands">["requestBody"] extends Json<infer T> ? T : never;
type Verb = Command["command"];
/** What a button knows of a command. Its dialog asks for the rest. */
type Draft<Each = Command> = Each extends { command: infer V } ? Partial<Each> & { command: V } : never;
/** A command that is put together while the page runs. Only the gateway can check it. */
type Fields = { command: string; [field: string]: unknown };

/** What `h` and `fill` take as content. Null, undefined and false are left out. */
type Child = Node | string | number | null | undefined | false | Child[];
type Handler<Target> = (event: Event & { target: Target }) => unknown;
type Attributes<Target> = { [Name in `on${keyof HTMLElementEventMap}`]?: Handler<Target> } & Record<string, unknown>;

/** Maps each heading of a table to the function that draws its cell. */
type Columns<Row> = Record<string, (row: Row) => Child>;
type Tone = "good" | "bad" | "alert" | "active" | "waiting" | "marked" | "idle";
type AnyStatus = Api["Status"] | Api["OrderStatus"] | Api["NotificationType"];

/** The query in the page's own URL. */
type Query = Record<string, string | undefined>;
type Refresh = () => Promise<void>;
/** What each page exports as `open`. */
type Page = (root: HTMLElement, query: Query, signal: AbortSignal) => Refresh;
