def warning_ids(meter):
    return [warning.id for warning in meter.warnings]
