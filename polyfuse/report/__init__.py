"""What people see: tables, JSON, CSV and progress bars."""
