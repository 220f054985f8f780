"""Stages that ask a store or a service. They only ever read."""
