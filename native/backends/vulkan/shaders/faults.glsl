// With REPORTS_FAULTS, the last storage buffer is a report that the host reads after the run.
layout(std430, binding = 3) buffer Fault {
  uint is_set, unused;
  uvec2 detail;
} fault;

void report_fault(uvec2 detail) {
  if (atomicExchange(fault.is_set, 1) == 0) fault.detail = detail;
}
