"""ChainsFormer: missing numeric attributes, predicted from chains of relations."""
