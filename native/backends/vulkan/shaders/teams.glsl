// A team of invocations works along the middle axis of [outer, length, inner].
//
// If `inner` is 1, a vector's lanes lie along that axis. Otherwise they are four separate lines.
layout(constant_id = 0) const uint TEAM = 1;
layout(constant_id = 1) const bool LANES_GO_ALONG = true;

#define LENGTH uint(arguments.sizes[0].x)
#define INNER uint(arguments.sizes[0].y)
#define TEAMS uint(arguments.sizes[0].z)
// A long axis is cut into parts of SPAN elements, each with a team and a result of its own.
#define SPAN uint(arguments.sizes[1].x)
#define PARTS uint(arguments.sizes[1].y)

const uint TEAMS_IN_GROUP = WORKGROUP / TEAM, MEMBER_STEP = LANES_GO_ALONG ? 4 * TEAM : TEAM;
// Neighbouring invocations read neighbouring vectors.
const uint MEMBER_STRIDE = LANES_GO_ALONG ? 1 : TEAMS_IN_GROUP;
shared vec4 partials[WORKGROUP];

struct Line {
  uint start;       // The index of its first element.
  uint begin, end;  // This member's first position, and the team's limit.
  uint result;      // The index of its result, for a reduction.
  uint lanes;       // How many separate lines remain from this one.
  bool is_real, is_leader;
};

// A spare team repeats the last one's reads, since all must reach each barrier.
Line own_line() {
  const uint local = gl_LocalInvocationID.x, member = local / MEMBER_STRIDE % TEAM;
  const uint number = workgroup() * TEAMS_IN_GROUP + (LANES_GO_ALONG ? local / TEAM : local % TEAMS_IN_GROUP);
  const uint team = min(number, TEAMS - 1), vectors = (INNER + 3) / 4;
  const uint lane = team % vectors * 4, piece = team / vectors, first = piece % PARTS * SPAN;
  return Line(piece / PARTS * LENGTH * INNER + lane, first + member * (MEMBER_STEP / TEAM),
              min(first + SPAN, LENGTH), piece * INNER + lane, INNER - lane, number < TEAMS,
              member == 0);
}

uint index_in(Line line, uint position) { return line.start + position * INNER; }
uint lanes_at(Line line, uint position) { return LANES_GO_ALONG ? line.end - position : line.lanes; }
vec4 read_line(Line line, uint position) { return load4(FORM_A, A, index_in(line, position)); }

// Puts `neutral` in the lanes that lie past the line's end.
vec4 within(Line line, uint position, vec4 x, float neutral) {
  if (!LANES_GO_ALONG || LANES(FORM_A) == VECTOR) return x;
  return mix(vec4(neutral), x, lessThan(position + uvec4(0, 1, 2, 3), uvec4(line.end)));
}

vec4 combine(uint kind, vec4 a, vec4 b) {
  if (kind == LITE_REDUCE_KIND_MAX) return larger(a, b);
  if (kind == LITE_REDUCE_KIND_MIN) return smaller(a, b);
  return kind == LITE_REDUCE_KIND_PROD ? a * b : a + b;
}

// Every member gets the team's result.
vec4 combine_team(uint kind, vec4 x) {
  if (LANES_GO_ALONG) {
    x = combine(kind, x, x.zwxy);
    x = combine(kind, x, x.yxwz);
  }
  if (TEAM == 1) return x;
  const uint local = gl_LocalInvocationID.x, member = local / MEMBER_STRIDE % TEAM;
#ifdef SUBGROUPS
  if (TEAM == WORKGROUP && kind == LITE_REDUCE_KIND_SUM) {
    x = subgroupAdd(x);
    if (subgroupElect()) partials[gl_SubgroupID] = x;
    barrier();
    x = partials[0];
    for (uint other = 1; other < gl_NumSubgroups; ++other) x += partials[other];
    barrier();
    return x;
  }
#endif
  partials[local] = x;
  barrier();
  [[unroll]] for (uint reach = TEAM / 2; reach > 0; reach /= 2) {
    if (member < reach) {
      partials[local] = combine(kind, partials[local], partials[local + reach * MEMBER_STRIDE]);
    }
    barrier();
  }
  x = partials[local - member * MEMBER_STRIDE];
  barrier();
  return x;
}

vec4 reduce_line(uint kind, Line line) {
  float neutral = kind == LITE_REDUCE_KIND_PROD ? 1.0 : 0.0;
  if (kind == LITE_REDUCE_KIND_MAX) neutral = -INFINITY;
  if (kind == LITE_REDUCE_KIND_MIN) neutral = INFINITY;
  vec4 result = vec4(neutral);
  for (uint at = line.begin; at < line.end; at += MEMBER_STEP) {
    result = combine(kind, result, within(line, at, read_line(line, at), neutral));
  }
  return combine_team(kind, result);
}
