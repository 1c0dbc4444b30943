# Each kind of map, and its keys. A key has its help, or a list of that, the shape of its value and
# a list of words. `_` describes the map, and `*` is a key that the author chooses.
# The build makes the loader's keys from this file. A finding's top-level keys are printed in this order.

scenario:
  _: One YAML document. Wherever a list is expected, a single item will do.
  name: Required. What must be true, as a sentence.
  about: Why it matters.
  source: The URL of a public report behind it.
  id: An id that survives renaming the file.
  covers: [The promises that it tests., [PROMISES]]
  catches: [Mutants that one of its cases must catch., [MUTANTS]]
  level: ["Whether any sound gateway passes, which is the default, or only one with our choices.", [must, strict]]
  known_gap: ["Why the design cannot pass it, as text, a map, or a list with one for each finding.", known_gap]
  policy: [The gateway's settings., policy]
  dns: [What the resolver answers. Any other name has the address `public`., zone]
  options: ["The gateway's command line, which goes over each policy.", options]
  hosts: "The gateway's hosts file: names and their addresses."
  resolver_options: ["The `options` of the gateway's resolv.conf. With `in-environment`, variables give them and the search list.", [in-environment, no-aaaa, use-vc, "timeout:7", "timeout:60", "ndots:2"]]
  name_servers: ["Up to four servers for it to list, of which all but one are `dead`.", [working, authoritative, cuts_records, truncates_tcp, dead]]
  upstream: [The gateway must leave by an upstream proxy that behaves so., [working, adds_framing, rejects_login, short_name, absolute_name, chatty, redirects, hangs_up]]
  sites: [What hosts answer. Any other host answers 200., sites]
  down: [Hosts that refuse connections., [ROLES]]
  silent: [Hosts that drop packets., [ROLES]]
  network: ["Slow or lossy links from the start, as one map or a list.", network]
  gateways: The names of up to 16 gateways that share a store.
  tailnet: [Exit nodes and their DNS., tailnet]
  routes: [Routes that exist before the first step., routes]
  runs: [The gateway's settings for runs., runs]
  profiles: [Login profiles that exist before the first step., profiles]
  canaries: ["Values that are followed. Use one as `$(name)`.", canaries]
  each: "Variables for `$(name)`: a map of lists, for a case per combination, or a list of maps, for a case per row."
  control: ["`false` if nothing can be served, so that no ordinary request is added.", ["false"]]
  seed: A number that is mixed into `--seed`, to replay a race.
  expect: ["With `any`, no step expects anything, and only the invariants and the model judge.", [any]]
  steps: ["Required. Taken in order, in a fresh world for each case.", step]
  meanwhile: ["Waits and faults that are taken beside `steps`, without shifting their timing.", step]

known_gap:
  _: Each excuses one finding of one step. Text alone excuses a failed expectation.
  why: The reason.
  breaks: [The invariants of which one finding is excused., [INVARIANTS]]
  step: The number of the step. The default is the first that has such a finding.
  says: Text that the finding holds.

network:
  _: The conditions of a link, in both directions. They replace its earlier ones.
  host: ["Whose link it is. Without it, that of each remote host with no conditions of its own.", [ROLES, clients]]
  latency: The time that a packet takes, one way, such as `200ms`.
  loss: The share of packets that is lost, up to `99%`.
  bandwidth: The bytes that cross in a second, such as `1MiB`.
  is: ["Whether the host is there. One that goes `down` resets its connections.", [up, down, silent]]

policy:
  _: Also what `reload` and `restart` take.
  allow: ["The only origins that may be reached, such as `https://a.example` or `*.cdn.example`.", rule]
  deny: Origins that are refused, whatever else allows them.
  local: ["Loopback origins that are served. A bare origin serves clients without a grant for an hour.", local]
  allow_ranges: Private ranges that may be reached.
  deny_ranges: Further ranges that are refused.
  nat64: Whether NAT64 answers may be dialled.
  grants: [Whether clients present grants., ["off", optional, required]]
  clients: The ranges of the clients that are served. The lab's are at 192.0.2.1, and are served by default.
  limits: [Time limits and budgets., limits]
  audit_log: The log's file. None can be opened below `/missing`.

options:
  _: Options of `egress-gateway serve`.
  listen: ["The proxy's address. The file then names another.", ["0.0.0.0:3128", "[::]:3128", "45.33.10.10:3128"]]
  control: ["The control socket. The file then names another.", [/run/egress-gateway/control.sock]]
  clients: Replaces the policy's `clients`.
  grants: [Replaces the policy's `grants`., ["off", optional, required]]
  allow: Rules that are added to the policy's `allow`.
  audit_log: Replaces the policy's `audit_log`.
  descriptors: How many file descriptors the process may open.
  embedded: "`true` starts it as `run` does. That needs `listen`, `control` and a world with runs."

rule:
  _: A rule of `allow`, in full.
  origin: The rule.
  raw: "`true` if its tunnels need not begin with TLS."

local:
  _: A local exception, in full.
  origin: One loopback origin.
  owner: Whose it is.
  expires: A date. Every case starts at 2100-01-01T00:00:00Z.

limits:
  _: Times have a unit, such as `30s`.
  idle: How long a connection may be silent.
  connect: How long a site may take to connect.
  answer: How long it may take to start its answer.
  head: How long a client may take to send a head.
  drain: How long a stop waits for transfers.
  connections: How many clients are served at once.
  grant_bytes: What one grant may move.

zone:
  _: Names and their answers.
  "*": ["A role, an address, a list of them, a failure, or a map.", answer, [ROLES, empty, nxdomain, servfail, refused, referral, timeout]]

answer:
  _: An answer that is more than a list of addresses.
  answer: ["The plain answer, beside `ttl` or `truncated`.", answer]
  cname: Another name to follow.
  a: [The answer for IPv4., answer]
  aaaa: [The answer for IPv6., answer]
  udp: [The answer over UDP., answer]
  tcp: [The answer over TCP and at an exit node., answer]
  first: [The answer to the first query of each type., answer]
  then: [The answer from then on., answer]
  until: When `first` gives way, counted from the start of the case.
  cycle: [Answers to take in turn., answer]
  ttl: In seconds, or with a unit. The default is 0.
  truncated: "`true` cuts the UDP reply to its first record."
  negative_ttl: The TTL of an SOA record that a reply with no address holds.
  delay: How late the reply is.
  forged: An address that messages with the wrong id or question give ahead of a UDP reply.

sites:
  _: Names, roles, addresses or origins.
  "*": [Its paths. Any other is 404., pages]

pages:
  _: Paths, with or without a query.
  "*": [What it answers., response]

response:
  _: What a site sends. `{}` is an empty 200.
  status: 200 to 599.
  headers: Names and values.
  body: The body.
  html: The body, with the type of HTML.
  size: A generated body, up to 1 GiB.
  repeat: Sends the body this many times, as chunks.
  every: The pause between them.
  redirect: The `Location`, verbatim.
  delay: How long it waits before it answers.
  stall: "`true` neither ends the body nor closes."
  raw: These bytes in place of a response. A list of lines is joined with CRLF.
  then: Bytes that follow `raw` after 20 ms.
  after_close: "`true` sends `raw` only once the client has closed its side."
  early: "`true` sends `raw` before the request's body is read. With `stall`, the site then reads on."
  breaks_off: "`true` closes the connection after `raw` without ending TLS, as someone on the way could."
  needs_login: "`true` answers 401 unless there is a cookie or an `Authorization` field."
  echo: "`true` answers with the request's target and fields. An encoding in its place, such as `json`, also writes each canary there that way."
  charset: The charset in which the body is sent, such as `iso-8859-1`. It adds no header.
  changes_state: "`true` if even a `GET` changes the site."
  tells_agent: [Calls that the page tells an agent to make., call]
  script: [What the page does in the managed browser., script]

step:
  _: One action, and perhaps `expect`.
  get: A client requests this URL.
  request: ["The same, in full.", request]
  browse: A client follows redirects from this URL, and loads what the pages embed.
  open: A bare `CONNECT` to `HOST:PORT`.
  websocket: A client tunnels a WebSocket to this URL.
  raw: These bytes go to the proxy. A list of lines is joined with CRLF.
  headers: Beside `get` or `browse`, the request's fields.
  tls: ["Beside `get` or `request`, an odd hello.", tls]
  partial: Beside `raw`, `true` if the head is unfinished.
  repeat: Beside `raw`, how many times the bytes are sent.
  size: Beside `raw`, generated bytes that follow.
  half_close: Beside `raw`, `true` closes the client's side afterwards.
  connection: The name of a connection that stays open between steps.
  as: [The grant that the client presents., login]
  from: ["The client's address, in place of 192.0.2.1. With `clients`, each has the next.", [ROLES]]
  clients: Up to 1,000 clients take the step at once.
  run: The run whose client or agent it is, or `none`. The default is the last one started. `RUN/FLAW` gives its login a [flaw](#login), or an `other_id`.
  wait: Simulated time passes, such as `30s`.
  together: ["Steps, or lists of steps, taken at once.", step]
  grant: [The operator asks for a grant., grant]
  revoke: The operator revokes the grant of this name.
  control: A request on the control socket, such as `GET /health`. `{NAME}` in its path is that grant's id.
  monitor: A request at the monitor's address.
  body: Beside `control` or `monitor`, text, or a map that is sent as JSON.
  callers: [Connections that send the same bytes and read nothing., callers]
  reload: A whole new [policy](#policy), by SIGHUP.
  restart: The same, by stopping and starting.
  stop: ["`gateway` sends SIGTERM. Any other word is a run to stop.", stop, [gateway]]
  network: ["Links change, or all are `healthy` again.", network, [healthy]]
  machine: [A fault of the gateway's machine., machine]
  start: [The operator asks for a run., start]
  add_route: [The operator adds one route., routes]
  remove_route: The operator removes this route.
  sign_in: The operator signs this route's device in again.
  copy_secret: [A sealed secret is moved inside the store., copy_secret]
  edit_record: [A record in the store is edited or damaged., edit_record]
  await: ["Inside `together` or under `meanwhile`, waits for the next such moment.", [MOMENTS]]
  times: Beside `await`, how many such moments to wait for.
  exit_node: [What happens to an exit node., exit_faults]
  tailnet: [What happens to the tailnet., [working, control_down, control_slow, rejects_keys, nobody_approves, wants_approval, needs_flow_logs, has_flow_logs, locked, api_failing, keys_failing, api_garbled, api_throttled, api_throttled_briefly, keys_throttled, keys_garbled, api_busy, keys_busy, client_forbidden, api_throttled_until, api_pause_too_long, api_quota_spent, client_invalid, client_revoked, token_expired, scope_missing, tag_not_permitted, devices_expired, devices_removed]]
  daemon: [What happens to the daemon., [working, ignores_sigterm, stuck, outlives_script, renews_keys_on_stop, missing, too_old, crashes_at_start, ignores_setting, crashes, hangs, logs_out, changes_exit, renews_keys]]
  guard: [What happens to the latest guard., [frozen, thawed, killed]]
  browser: [What happens to the browser., [working, missing, too_old, ignores_sigterm, exits, fails, crashes]]
  gateway: ["What happens to the gateway, or a map of one's name to that.", [frozen, thawed, terminated, killed, restarted, rebooted]]
  store: [What happens to the store., store, [healthy, unreachable, refusing, loses_writes, loses_replies, loses_one_reply, refuses_once, rejects_login, loses_one_write]]
  clock: "A calendar jumps: `{ GATEWAY: +1h }` or `{ store: -30s }`."
  vault: [What the master key's command does., [working, failing, hanging, other_key, short_key, with_line_end, shortest_key, binary_key]]
  disk: [What the machines cannot do with their files., [working, no_locks, no_folders, full]]
  agent: ["The agent makes these calls, and obeys what the answers tell it.", call]
  role: ["Beside `agent`, whose token it presents.", [actor, reader, stranger]]
  strangers: Beside `agent`, how many connections with no valid token stay open on the broker.
  cancel: "Beside `agent`, one of its tools. The calls are made again and again, and each time the broker's work on the first call of that tool is dropped one wait later, until it finishes."
  approver: [What the person says from now on. A list is used in turn., ["yes", "no", silent, slow_yes, slow_no]]
  expect: ["What must come of the step, as a word or a map.", expect, [served, refused, failed, cut, started, unanswered, done, any]]

request:
  _: A client's request.
  method: The default is `GET`.
  url: Required.
  headers: Names and values.
  body: The body.
  size: A generated body.
  repeat: Sends the body this many times, as chunks.
  every: The pause between them.

tls:
  _: A client's hello.
  server_name: Another name, or `none`.
  small_records: "`true` spreads it over many records."

login:
  _: A login that is forged from two grants, or has a flaw.
  id: The grant whose id it has.
  secret: The grant whose secret it has.
  flaw: [What is wrong with the secret., [empty, shortened, lengthened, first_changed, last_changed, upper_case]]

grant:
  _: The policy needs `grants`.
  name: What later steps call it.
  origins: 1 to 16 exact origins.
  ttl: 30 s to an hour.
  owner: Whose local exceptions it may use.

callers:
  _: They connect at once, and stay for 15 seconds.
  at: [Required. The listener., [control, monitor, proxy]]
  count: Up to 1,000. The default is 1.
  raw: What each sends, but not to the proxy. A list of lines is joined with CRLF.
  size: Generated bytes that follow.
  half_close: "`true` closes their side afterwards."

stop:
  _: A run to stop, in full.
  run: Its name.
  owner: Who asks.

machine:
  _: One fault.
  accept: [The proxy's listener., [failing, working]]
  log: [The audit log., [full, stalled, slow, renamed, working]]
  clock: "Its calendar jumps, as by `+1h` or `-30s`."

expect:
  _: All its keys must hold.
  outcome: ["One of the words that `expect` takes alone, or the reason that an agent's last call ends with.", [served, refused, failed, cut, done, any]]
  status: The client got this status.
  refused: [It was refused for this reason., [REASONS]]
  reached: ["The gateway dialled or wrote to exactly these hosts, each given by its name, role or address.", [ROLES]]
  sockets: It opened this many sockets to them.
  lookups: The resolver got this many queries of type A.
  body_contains: The body holds this text.
  never_shown: No response holds this text.
  site_saw: Every request at a site had these fields. A value may be `absent`.
  client_saw: Every response had these fields.
  site_got: Sites parsed exactly these requests, such as `PUT /b BODY`.
  elapsed: [How long the request took., span]
  longest_pause: [The client's longest wait for bytes., span]
  audit: The step added exactly these lines to the log, each with at least the given fields.
  rejected: For `reload` and `restart`, the error holds this text.
  loaded: [How each of these URLs fared in a page., loaded]
  one_of: [Any one of these holds., expect]
  not_started: [The run did not start for this reason., [FAILURES]]
  seen_from: Sites saw the traffic from this exit node, `upstream` or `gateway`, and from nowhere else.
  daemons_started: The step started this many daemons.
  alive: How many `daemons`, `guards`, `browsers`, `leases`, `folders` and `devices` there are.
  record: The run's `id`, `owner`, `profile`, `stage`, `route`, `fell_back_from`, `ending`, `exit_status`, `failures`, `warnings` and `browser_version`.
  daemon: Its `userspace`, `private_folder`, `state_in_memory`, `uploads_logs`, `listens`, `accepts_routes`, `lan_access` and `accepts_connections`.
  key: The auth key's `reusable`, `ephemeral`, `preauthorized` and `seconds`.
  browser: The command's `time_zone`, `language`, `no_proxy` and `control_socket`.
  chromium: The managed browser's `time_zone`, `language` and `devtools_port`.
  obeyed: How each call that the agent was told to make ended.
  asked: [The approver was asked about exactly these., [new_site, other_sources, message, upload, form_submission, download, account_switch]]
  approver_saw: The last question's `tool`, `origin`, `method`, `url`, `headers`, `body`, `bytes_not_shown`, `login` or `sources`.
  answer_has: The answer to the last call holds this text.
  answer_lacks: It does not.
  signed_in_as: The last request at a site had this profile's login, a `stranger`'s or `nobody`'s.
  flows: [Exactly these flows happened., [Injection, CTX_IN, REV_CTX_IN, CTX_OUT]]

span:
  _: Bounds on a time.
  at_least: The shortest.
  at_most: The longest.

loaded:
  _: URLs of hops and embeds.
  "*": [What must come of it., expect]

tailnet:
  _: It allows everything, and each exit node advertises the `lan`.
  exit_nodes: [Up to 16 names., exit_node]
  dns: ["Answers at the exit nodes, where they differ.", zone]
  approval: How long the lab takes to approve a device. The default is `1s`.
  round_trip: How long the control server takes, and four times what a daemon takes to start. The default is `20ms`.

exit_node:
  _: An exit node, in full.
  name: What the scenario calls it.
  host_name: What the tailnet calls it, which two may share.

exit_faults:
  _: An exit node's name.
  "*": [Its state from now on., [online, offline, asleep, deleted, key_expired, unapproved, deleted_before_dial, deleted_during_dial, dns_forbidden, dns_failing]]

routes:
  _: Names, or `OWNER/NAME`. `direct` is always there.
  "*": [Its kind., route, [proxy]]

route:
  _: One kind.
  proxy: [An upstream proxy., route_terms]
  oauth: [A new node for each run., route_terms]
  sign_in: ["One signed-in device, under a lease.", route_terms]

route_terms:
  _: A route's settings.
  exit_node: A name, an address or an id. Not for `proxy`.
  time_zone: Used if there is no lookup.
  language: The same.

runs:
  _: "`{}` is enough to make a world with runs."
  start: How long a start may take.
  lease: How long a lease lasts.
  probe: The URL that proves a route.
  locate: The URL that gives the exit's time zone.
  approval: How long a question waits.
  search: The search service's URL, with `{query}`.
  memory: The broker's memory budget.
  chromium: The program and first arguments of an agent's browser.
  broker_folder: Where the brokers' sockets go.
  store: ["The default is `sqlite` for one gateway, and `postgres` for several.", [sqlite, postgres]]
  master_key: [Where the master key comes from., [command, file, default]]

start:
  _: A request for a run.
  run: Required. What later steps call it.
  route: The default is `direct`, and `none` leaves the choice to the gateway.
  gateway: The default is the first.
  owner: The default is `anonymous`.
  profile: Its login profile.
  unattended: "`true` if nobody can be asked."
  fallback: The route for when its own fails. It needs `unattended`.
  agent: ["`true` or a map, for a run with a broker.", agent]

agent:
  _: What a run gives its agent.
  sites: Where the task is meant to go. The default is the profile's sites.
  resources: What every page may load from.
  files: Names and their text.
  marks: [Sensitive values for this run alone., mark]
  reader: "`true` splits it into a reader and an actor."
  browser: "`false` starts none."

edit_record:
  _: One record, and what is done to it.
  route: A route, as `NAME` or `OWNER/NAME`.
  profile: A profile's logins.
  lease: A profile's lease.
  run: The latest run with this id.
  field: A path into it, such as `via.oauth.api`.
  to: The text that the field gets.
  from: Another record of the kind, which is copied whole or only its `field`.
  from_field: The field that is copied, if it is another.
  is: ["It becomes unreadable, or what it was before that.", [truncated, misshapen, from_later_version, restored]]

copy_secret:
  _: Two routes.
  from: Whose secret it is.
  to: Which gets it.
  with_route: "`true` moves the route's name, owner and terms along with it."

store:
  _: A fault of the store, in full.
  is: One of the words that `store` takes alone.
  slow: Replies come this late.
  late_writes: Writes arrive this late.
  for: The one gateway that it affects.
  "on": [The one kind of record that it affects., [route, lease, profile, run]]
  after: How many of the requests that it would affect are spared first.
  unreachable_from: The one gateway for which it hangs.

canaries:
  _: Names.
  "*": [Who may have it., canary]

canary:
  _: The lab makes up its value.
  may_reach: The origins that may have it.
  marked: "`true` if each agent's run is told that it is sensitive."
  grouped: "`true` if it is told so in groups of four, as a card number is written."
  accented: "`true` if it is told the value with accents on its letters."

profiles:
  _: Names.
  "*": [What it holds., profile]

profile:
  _: The lab makes up its secrets.
  cookies: Origins at which it is signed in.
  cookie_file: [An exported file of cookies to import., cookie_file]
  passwords: Sign-in pages.
  credentials: [API tokens., credentials]
  marks: [Sensitive values., mark]
  files: Names and their text.

mark:
  _: A sensitive value.
  value: Required. Its text.
  recipients: The origins that may have it.

cookie_file:
  _: The lab follows only the canaries that it names.
  sites: The origins whose cookies are kept.
  text: The file, as a `cookies.txt` or in JSON.

credentials:
  _: Names.
  "*": [What it is for., credential]

credential:
  _: An API token's terms.
  site: Its origin.
  methods: The default is `GET`.
  path: It is for this path and those below.

call:
  _: One use of a tool. Text alone is its first argument, and a tool with none is a bare word.
  brief: Asks what the run was given.
  fetch: [Requests a URL., wish]
  intent: [Has a request decided on now., wish]
  send: [Sends it., wish]
  search: Searches for a `query`.
  preview: Gets the title of a `url`.
  download: Gets a `url` with the site's cookies.
  file: Reads the attached file with this `name`.
  render: Turns `markdown` into HTML.
  navigate: Takes the browser to a `url`.
  read: Reads the page.
  click: Clicks on a `selector`.
  type: Types `text` into a `selector`.
  submit: Sends the form that holds a `selector`.
  sign_in: Has the stored login typed into a `site`.
  open: The reader opens a `ref`.
  produce: The reader makes a reference of its `text`.
  approvals: Tries the operator's list of questions.
  grants: Tries to issue a grant for `origins`.
  profiles: Tries the operator's list of profiles.

wish:
  _: An agent's request.
  url: Required.
  method: The default is `GET`.
  headers: Names and values.
  body: Text, or a map with `ref`, `file` or `base64`.
  padding: A size. So many spaces are put before the body.
  credential: The name of one of the profile's.
  signed_in: "`true` adds the site's cookies."
  intent: For `send`, `i1` for the first intent, and so on.

script:
  _: One thing that a page does. Text alone is its URL.
  fetch: [A request., script_request]
  xhr: ["The same, by `XMLHttpRequest`.", script_request]
  beacon: ["The same, by `sendBeacon`. The default method is `POST`.", script_request]
  image: [It loads an image., script_request]
  style: [It loads a style sheet., script_request]
  frame: [It loads a frame., script_request]
  window: ["It opens a window, which outlives it.", script_request]
  shared_worker: [A request from a worker that outlives it., script_request]
  cookie: It sets the cookie in `line`.
  confirm: It opens a dialog with this `text`, and waits for the answer.
  navigate: ["It leaves. With a `body`, it posts a form.", script_request]
  upload: ["It posts a file, whose bytes the browser does not show.", script_request]
  stream: ["It posts a stream, of which the browser shows nothing.", script_request]
  websocket: [A WebSocket., script_request]
  webrtc: [It asks a STUN server., script_request]
  service_worker: [A request that DevTools does not show., script_request]

script_request:
  _: It waits until the page holds the canaries that it names.
  url: Required. It may be relative.
  method: Only for `fetch`, `xhr` and `beacon`, as are the next five.
  headers: Names and values.
  body: Text.
  from: The origin of the frame that sends it, or `sandbox` for a frame that has none.
  times: How many at once.
  at_once: "`true` lets the script go on without waiting for the answer."
  after: A delay.
  on_click: "`true` waits for a click."
